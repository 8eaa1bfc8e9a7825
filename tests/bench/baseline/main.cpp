// An extender that does nothing, written the obvious way: the yardstick for ours.

#define _TURN_OFF_PLATFORM_STRING
#include <cpprest/http_listener.h>

#include "common/base/json.h"
#include "common/base/system/program.h"

namespace ballast::lab {
namespace {

void Answer(const web::http::http_request& request) {
  const Json call = Json::parse(web::http::http_request(request).extract_utf8string(true).get());
  Json reply = Json::array();
  if (request.relative_uri().path() == "/filter") {
    reply = {{"NodeNames", call["NodeNames"]}};
  } else {
    for (const Json& name : call["NodeNames"]) reply.push_back({{"Host", name}, {"Score", 0}});
  }
  request.reply(web::http::status_codes::OK, reply.dump(), "application/json");
}

Result<int> Serve(int /*argc*/, char** /*argv*/) {
  HoldTerminationSignals();
  web::http::experimental::listener::http_listener listener("http://127.0.0.1:8899");
  listener.support(Answer);
  listener.open().wait();
  AwaitTermination();
  return 0;
}

}  // namespace
}  // namespace ballast::lab

int main(int argc, char** argv) { return ballast::RunProgram("bench-baseline", argc, argv, ballast::lab::Serve); }
