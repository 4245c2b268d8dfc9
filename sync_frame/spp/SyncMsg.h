#ifndef SYNC_FRAME_SPP_SYNCMSG_H
#define SYNC_FRAME_SPP_SYNCMSG_H

#include "mt_incl.h"
#include "sppincl.h"

namespace SPP_SYNCFRAME {

/// One request, for CSyncFrame::Process. The plug-in fills in what it needs.
class CSyncMsg : public IMtMsg {
 public:
  CSyncMsg();

  /// Anything but 0 closes the flow.
  virtual int HandleProcess() { return -1; }

  void SetServerBase(CServerBase* base) { _srvbase = base; }
  CServerBase* GetServerBase() const { return _srvbase; }
  void SetTCommu(CTCommu* commu) { _commu = commu; }
  CTCommu* GetTCommu() const { return _commu; }
  void SetFlow(unsigned flow) { _flow = flow; }
  unsigned GetFlow() const { return _flow; }

  void SetLocalAddr(const struct sockaddr_in& address) { local_ = address; }
  void GetLocalAddr(struct sockaddr_in& address) const { address = local_; }
  void SetFromAddr(const struct sockaddr_in& address) { from_ = address; }
  void GetFromAddr(struct sockaddr_in& address) const { address = from_; }

  /// Unix time. It starts as that of the message's making.
  void SetRcvTimestamp(const struct timeval& time) { received_ = time; }
  void GetRcvTimestamp(struct timeval& time) const { time = received_; }
  /// Milliseconds since then.
  int GetMsgCost() const;

  /// In milliseconds; 0 is none. It only serves CheckMsgTimeout.
  void SetMsgTimeout(int timeout) { timeout_ = timeout; }
  int GetMsgTimeout() const { return timeout_; }
  bool CheckMsgTimeout() const { return timeout_ > 0 && GetMsgCost() > timeout_; }

  /// Copies the bytes.
  void SetReqPkg(const void* data, int len);
  const std::string& GetReqPkg() const { return _msg_buff; }

  /// CTCommu::sendto on its flow; -999 if it has no CTCommu.
  int SendToClient(blob_type& blob);

 protected:
  CServerBase* _srvbase;
  CTCommu* _commu;
  unsigned _flow;
  std::string _msg_buff;

 private:
  struct sockaddr_in local_;
  struct sockaddr_in from_;
  struct timeval received_;
  int timeout_;
};

}  // namespace SPP_SYNCFRAME

#endif
