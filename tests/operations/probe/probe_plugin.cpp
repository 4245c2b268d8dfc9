// A plug-in that does what each request's text says. Frames are four bytes of length and a body.

#include <signal.h>

#include <sstream>
#include <stdexcept>

#include "mt_sys_hook.h"
#include "syncincl.h"

namespace {

string roles;
int routed = 0;
int live_messages = 0;
CTCommu* commu = NULL;
vector<unsigned> owed;  // Flows that spp_handle_loop answers.

int reply(unsigned flow, const string& body) {
  const uint32_t size = htonl(static_cast<uint32_t>(body.size()));
  string frame = string(reinterpret_cast<const char*>(&size), 4) + body;
  blob_type blob = {static_cast<int>(frame.size()), &frame[0], NULL, NULL};
  return commu->sendto(flow, &blob, NULL);
}

template <class T>
string text(T value) {
  ostringstream out;
  out << value;
  return out.str();
}

struct Witness : IMtTask {
  int Process() { return static_cast<int>(CSyncFrame::Instance()->GetCurrentMsg()->GetFlow()); }
};

struct Message : CSyncMsg {
  Message() { ++live_messages; }
  ~Message() { --live_messages; }

  int HandleProcess() {
    const string& body = GetReqPkg();
    if (body == "message throws") throw runtime_error("as asked");
    if (body == "message fails") return -1;
    if (body == "message waits") {
      SF_LOG(LOG_INFO, "waiting\n");
      while (access("go", F_OK) != 0) usleep(1000);  // Hooked.
      return reply(_flow, "waited");
    }
    Witness task;
    IMtTaskList tasks(1, &task);
    mt_exec_all_task(tasks);
    SetMsgTimeout(1);
    CSyncFrame::Instance()->sleep(5);
    return reply(_flow, task.GetResult() == static_cast<int>(_flow) && CheckMsgTimeout() ? "mine" : "wrong");
  }
};

}  // namespace

extern "C" int spp_handle_init(void* config, void* server) {
  CServerBase* base = static_cast<CServerBase*>(server);
  roles += text(base->servertype());
  if (strcmp(static_cast<char*>(config), "refuse") == 0) return 7;
  base->log_.LOG_P_PID(LOG_INFO, "%s has role %d\nand config %s", base->servicename(), base->servertype(),
                       config);
  base->log_.LOG_P(LOG_DEBUG, "too fine");
  mt_set_hook_flag();
  return CSyncFrame::Instance()->InitFrame(base, 3);
}

extern "C" int spp_handle_input(unsigned, void* input, void* server) {
  const blob_type* blob = static_cast<blob_type*>(input);
  if (static_cast<CServerBase*>(server)->servertype() != SERVER_TYPE_PROXY || blob->data[0] != 0) return -1;
  if (blob->len < 4) return 0;
  uint32_t size = 0;
  memcpy(&size, blob->data, 4);
  return static_cast<int>(ntohl(size)) + 4;
}

extern "C" int spp_handle_route(unsigned, void*, void*) {
  ++routed;
  return GROUPID(1);
}

#ifndef WITHOUT_PROCESS
extern "C" int spp_handle_process(unsigned flow, void* input, void*) {
  const blob_type* blob = static_cast<blob_type*>(input);
  const TConnExtInfo* info = static_cast<TConnExtInfo*>(blob->extdata);
  const string body(blob->data + 4, static_cast<size_t>(blob->len - 4));
  commu = static_cast<CTCommu*>(blob->owner);
  if (body.find("message") == 0) {
    Message* message = new Message;
    message->SetFlow(flow);
    message->SetTCommu(commu);
    message->SetReqPkg(body.data(), static_cast<int>(body.size()));
    return CSyncFrame::Instance()->Process(message) == 0 ? 0 : reply(flow, "busy");
  }
  if (body == "later") {
    owed.push_back(flow);
    return 0;
  }
  if (body == "twice") {
    reply(flow, "first");
    SF_LOG(LOG_INFO, "the second reply gave %d", reply(flow, "second"));
    return 0;
  }
  if (body == "in parts") {
    reply(flow, string(8000000, 'x'));
    return reply(flow, "the end");
  }
  if (body == "goodbye") {
    blob_type end = blob_type();
    reply(flow, body);
    commu->sendto(flow, &end, NULL);
    return reply(flow, "too late") < 0 ? 0 : raise(SIGABRT);
  }
  if (body == "addresses") {
    return reply(flow, text(info->type_) + " " + text(ntohl(info->localip_)) + ":" + text(info->localport_) +
                           " " + text(ntohl(info->remoteip_)) + ":" + text(info->remoteport_) +
                           (labs(time(NULL) - info->recvtime_) < 100 ? " now" : " never"));
  }
  if (body == "crash") raise(SIGKILL);
  if (body == "fail") return -1;
  if (body == "throw") throw runtime_error("as asked");
  if (body == "state") return reply(flow, roles + " " + text(routed));
  if (body == "count") return reply(flow, text(live_messages) + text(CSyncFrame::Instance()->GetThreadNum()));
  return reply(flow, body);
}
#endif

extern "C" void spp_handle_loop(void*) {
  for (; !owed.empty(); owed.pop_back()) reply(owed.back(), "from the loop");
}

extern "C" void spp_handle_fini(void*, void*) {
  SF_LOG(LOG_INFO, "fini with %d messages", live_messages);
  CSyncFrame::Destroy();
}
