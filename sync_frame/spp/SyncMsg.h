#ifndef SYNC_FRAME_SPP_SYNCMSG_H
#define SYNC_FRAME_SPP_SYNCMSG_H

#include "mt_incl.h"
#include "sppincl.h"

namespace SPP_SYNCFRAME {

/// One request, for CSyncFrame::Process. The plug-in fills in what it needs.
class CSyncMsg : public IMtMsg {
 public:
  CSyncMsg();

  /// Handles the request, and may park. Anything but 0 closes the flow.
  virtual int HandleProcess() { return -1; }

  /// Stores the entry's `base` argument.
  void SetServerBase(CServerBase* base) { _srvbase = base; }
  /// What SetServerBase stored.
  CServerBase* GetServerBase() const { return _srvbase; }
  /// Stores the blob's `owner`, through which the reply leaves.
  void SetTCommu(CTCommu* commu) { _commu = commu; }
  /// What SetTCommu stored.
  CTCommu* GetTCommu() const { return _commu; }
  /// Stores the entry's `flow` argument.
  void SetFlow(unsigned flow) { _flow = flow; }
  /// What SetFlow stored.
  unsigned GetFlow() const { return _flow; }

  /// Stores the server's address.
  void SetLocalAddr(const struct sockaddr_in& address) { local_ = address; }
  /// What SetLocalAddr stored.
  void GetLocalAddr(struct sockaddr_in& address) const { address = local_; }
  /// Stores the client's address.
  void SetFromAddr(const struct sockaddr_in& address) { from_ = address; }
  /// What SetFromAddr stored.
  void GetFromAddr(struct sockaddr_in& address) const { address = from_; }

  /// Stores the Unix time of the request's arrival. At first that is when the message was made.
  void SetRcvTimestamp(const struct timeval& time) { received_ = time; }
  /// The time of its arrival.
  void GetRcvTimestamp(struct timeval& time) const { time = received_; }
  /// The milliseconds since its arrival.
  int GetMsgCost() const;

  /// In milliseconds; 0 is none. It only serves CheckMsgTimeout.
  void SetMsgTimeout(int timeout) { timeout_ = timeout; }
  /// What SetMsgTimeout stored.
  int GetMsgTimeout() const { return timeout_; }
  /// Whether more than the timeout has passed since its arrival.
  bool CheckMsgTimeout() const { return timeout_ > 0 && GetMsgCost() > timeout_; }

  /// Stores a copy of the request's bytes.
  void SetReqPkg(const void* data, int len);
  /// What SetReqPkg stored.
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
