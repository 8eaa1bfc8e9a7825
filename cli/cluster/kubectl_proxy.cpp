#include "cli/cluster/kubectl_proxy.h"

#include <fmt/core.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/http/unix_socket.h"

namespace ballast::cli {
namespace {

// Only another process can clean up after a SIGKILL, and only Linux can tie a child's life to its parent's. The last
// line of this one's input is the process to end. That may have a child: a credential plugin that is still waiting, or
// the real kubectl under a wrapper script.
constexpr const char* kSweeper = R"(
trap '' HUP INT QUIT TERM
process=
while read -r line; do process=$line; done
if [ -n "$process" ] && kill -s STOP "$process"; then
  command -p pkill -P "$process"
  kill -s KILL "$process"
fi 2>/dev/null
command -p rm -rf "$1"
)";

}  // namespace

Problem KubectlObstacle(const kube::ConfigSource& source) {
  const auto has_kubectl = [](const std::string& folder) { return access((folder + "/kubectl").c_str(), X_OK) == 0; };
  if (std::ranges::none_of(Split(Environment("PATH").value_or(""), ':'), has_kubectl)) return "is not on the PATH";
  const std::string paths = source.kubeconfig.empty() ? Environment("KUBECONFIG").value_or("") : source.kubeconfig;
  for (const std::string& path : Split(paths, ':')) {
    std::error_code ignored;
    if (std::filesystem::is_fifo(path, ignored)) return "cannot read the pipe " + path + " again; save it to a file";
  }
  return std::nullopt;
}

Result<std::shared_ptr<KubectlProxy>> KubectlProxy::Start(const kube::ConfigSource& source) {
  auto lifeline = Pipe::Open();
  if (!lifeline) return lifeline.error();
  auto output = Pipe::Open();
  if (!output) return output.error();
  const std::string parent = Environment("TMPDIR").value_or("/tmp");
  std::string folder = parent + "/kubectl-ballast.XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    return Error{fmt::format("cannot make a folder for kubectl's socket in {}: {}", parent, SystemMessage(errno))};
  auto proxy = std::make_shared<KubectlProxy>(folder, *std::move(lifeline), *std::move(output));
  if (const Status status = proxy->Launch(source); !status) return status.error();
  return proxy;
}

KubectlProxy::KubectlProxy(std::string folder, Pipe lifeline, Pipe output)
    : folder_(std::move(folder)), lifeline_(std::move(lifeline)), output_(std::move(output)) {}

KubectlProxy::~KubectlProxy() {
  lifeline_.CloseInlet();
  if (sweeper_) sweeper_->Wait(10s);
  rmdir(folder_.c_str());  // if no sweeper could be started
}

Status KubectlProxy::Launch(const kube::ConfigSource& source) {
  if (SocketPath().size() >= sizeof(sockaddr_un::sun_path))
    return Error{fmt::format("{} is too long a path for kubectl's socket; set TMPDIR to a shorter one", SocketPath())};
  auto sweeper =
      Process::Start({.arguments = {"/bin/sh", "-c", kSweeper, "sweeper", folder_}, .input = lifeline_.Outlet()},
                     STDERR_FILENO, STDERR_FILENO);
  if (!sweeper) return sweeper.error();
  sweeper_ = *std::move(sweeper);

  Command command{{"kubectl", "proxy", "--unix-socket=" + SocketPath(), "--append-server-path"}};
  if (!source.kubeconfig.empty()) command.arguments.push_back("--kubeconfig=" + source.kubeconfig);
  if (!source.context.empty()) command.arguments.push_back("--context=" + source.context);
  if (isatty(STDIN_FILENO) != 0) command.input = STDIN_FILENO;
  auto kubectl = Process::Start(command, output_.Inlet(), STDERR_FILENO);
  if (!kubectl) return kubectl.error();
  kubectl_ = *std::move(kubectl);
  TellSweeper(std::to_string(kubectl_->Id()));
  return AwaitListening();
}

Status KubectlProxy::AwaitListening() {
  for (const MonoTime deadline = MonoNow() + kube::kTimeToSignIn; MonoNow() < deadline;) {
    const std::string said = output_.Take(20ms);
    const std::size_t announcement = said.find("Starting to serve on");
    // Anything else is for the user, such as a prompt for a name.
    fmt::print(stderr, "{}", said.substr(0, announcement));
    if (announcement != std::string::npos) return {};
    if (const auto exit_code = kubectl_->Wait(0s)) {
      TellSweeper("");  // its id is free for other processes now
      return Error{fmt::format("kubectl proxy ended with exit code {}", *exit_code)};
    }
  }
  return Error{"kubectl proxy did not start in " + FormatDuration(kube::kTimeToSignIn)};
}

void KubectlProxy::TellSweeper(const std::string& process_id) const {
  const std::string line = process_id + "\n";
  std::ignore = write(lifeline_.Inlet(), line.data(), line.size());
}

Result<http::Response> KubectlProxy::Carry(const http::Call& call,
                                           const std::function<bool(std::string_view)>& receive) const {
  constexpr std::string_view kNoAnswer = "no answer from the API server through kubectl";
  auto response = http::StreamOverUnixSocket(SocketPath(), call, receive);
  if (!response) return response.error().Within(kNoAnswer);
  // kubectl reports its own failures as a 500. The API server marks each of its replies.
  const auto marks = [](const auto& header) { return header.first == "Audit-Id"; };
  if (response->status == 500 && std::ranges::none_of(response->headers, marks)) {
    std::ranges::replace(response->body, '\n', ' ');
    return Error{std::string(Trim(response->body).substr(0, 1000))}.Within(kNoAnswer);
  }
  return response;
}

}  // namespace ballast::cli
