#include "cli/cluster/connect.h"

#include <fmt/core.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "cli/cluster/unix_socket.h"
#include "common/base/clock.h"
#include "common/base/system/pipe.h"
#include "common/base/system/process.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

// Long enough to use a browser on another device.
constexpr Duration kTimeToSignIn = 15min;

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

// A `kubectl proxy` on a Unix socket, in a folder that only this user can enter. Both go with this object, or with this
// program, however that ends. kubectl shares our terminal, so that the user can sign in.
class KubectlProxy {
 public:
  KubectlProxy(std::string folder, Pipe lifeline, Pipe output)
      : folder_(std::move(folder)), lifeline_(std::move(lifeline)), output_(std::move(output)) {}
  ~KubectlProxy() {
    lifeline_.CloseInlet();
    if (sweeper_) sweeper_->Wait(10s);
    rmdir(folder_.c_str());  // if no sweeper could be started
  }

  // Returns the context that kubectl follows.
  Result<kube::Config> Launch(const kube::ConfigSource& source) {
    if (socket_.size() >= sizeof(sockaddr_un::sun_path))
      return Error{fmt::format("{} is too long a path for kubectl's socket; set TMPDIR to a shorter one", socket_)};
    auto sweeper =
        Process::Start({.arguments = {"/bin/sh", "-c", kSweeper, "sweeper", folder_}, .input = lifeline_.Outlet()},
                       STDERR_FILENO, STDERR_FILENO);
    if (!sweeper) return sweeper.error();
    sweeper_ = *std::move(sweeper);

    const std::vector<std::string> paths = Rereadable(kube::KubeconfigPaths(source));
    auto config = paths.empty() ? kube::LoadConfig(source) : kube::LoadKubeconfigs(paths, source.context);
    if (!config) return config;
    auto kubectl = Process::Start(ProxyCommand(paths, source.context, *config), output_.Inlet(), STDERR_FILENO);
    if (!kubectl) return kubectl.error().Within("the plugin reaches a cluster through kubectl");
    kubectl_ = *std::move(kubectl);
    TellSweeper(std::to_string(kubectl_->Id()));
    if (const Status listening = AwaitListening(); !listening) return listening.error();
    return config;
  }

  // Thread-safe.
  Result<http::Response> Carry(const http::Call& call) const {
    constexpr std::string_view kNoAnswer = "no answer from the API server through kubectl";
    auto response = SendOverUnixSocket(socket_, call);
    if (!response) return response.error().Within(kNoAnswer);
    // kubectl reports its own failures as a 500. The API server marks each of its replies.
    const auto marks = [](const auto& header) { return header.first == "Audit-Id"; };
    if (response->status == 500 && std::ranges::none_of(response->headers, marks)) {
      std::ranges::replace(response->body, '\n', ' ');
      return Error{std::string(Trim(response->body).substr(0, 1000))}.Within(kNoAnswer);
    }
    return response;
  }

 private:
  // Both we and kubectl read the kubeconfigs, and a pipe gives its text only once.
  std::vector<std::string> Rereadable(std::vector<std::string> paths) const {
    for (std::size_t i = 0; i < paths.size(); ++i) {
      if (std::error_code ignored; !std::filesystem::is_fifo(paths[i], ignored)) continue;
      const std::ifstream pipe(std::exchange(paths[i], fmt::format("{}/kubeconfig-{}", folder_, i)));
      std::ofstream(paths[i]) << pipe.rdbuf();
    }
    return paths;
  }

  Command ProxyCommand(const std::vector<std::string>& paths, const std::string& context,
                       const kube::Config& config) const {
    Command command{{"kubectl", "proxy", "--unix-socket=" + socket_, "--append-server-path", "--context=" + context},
                    {"KUBECONFIG=" + Join(paths, ":")}};
    if (paths.size() == 1) command.arguments.push_back("--kubeconfig=" + paths.front());
    // With no credentials at all, kubectl would stop to ask for a name. An API server ignores this one.
    const auto has = [&config](const char* field) { return config.unsupported.contains(field); };
    if (config.token.empty() && config.certificate.empty() && !has("username") && !has("auth-provider") && !has("exec"))
      command.arguments.emplace_back("--username=anonymous");
    if (isatty(STDIN_FILENO) != 0) command.input = STDIN_FILENO;
    return command;
  }

  Status AwaitListening() {
    for (const MonoTime deadline = MonoNow() + kTimeToSignIn; MonoNow() < deadline;) {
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
    return Error{"kubectl proxy did not start in " + FormatDuration(kTimeToSignIn)};
  }

  void TellSweeper(const std::string& process_id) const {
    const std::string line = process_id + "\n";
    std::ignore = write(lifeline_.Inlet(), line.data(), line.size());
  }

  const std::string folder_;
  const std::string socket_ = folder_ + "/api";
  Pipe lifeline_;  // to the sweeper, which acts when this closes
  const Pipe output_;
  std::optional<Process> sweeper_;
  std::optional<Process> kubectl_;
};

}  // namespace

Result<kube::Client> Connect(const kube::ConfigSource& source, const std::string& program) {
  auto lifeline = Pipe::Open();
  if (!lifeline) return lifeline.error();
  auto output = Pipe::Open();
  if (!output) return output.error();
  const std::string parent = Environment("TMPDIR").value_or("/tmp");
  std::string folder = parent + "/kubectl-ballast.XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    return Error{fmt::format("cannot make a folder for kubectl's socket in {}: {}", parent, SystemMessage(errno))};
  const auto proxy = std::make_shared<KubectlProxy>(folder, *std::move(lifeline), *std::move(output));
  const auto config = proxy->Launch(source);
  if (!config) return config.error();

  // kubectl leaves out the token for a plain HTTP server, such as a local gateway.
  const kube::Material token = config->server.starts_with("http://") ? config->token : kube::Material();
  kube::Client api = kube::Client::Through([proxy](const http::Call& call) { return proxy->Carry(call); },
                                           {.token = token, .ns = config->ns}, program);
  if (!config->unsupported.contains("exec")) return api;
  // kubectl runs the credential plugin with the first request, and a person needs longer than a server.
  const auto version = api.WithTimeout(kTimeToSignIn).Send({.target = "/version"});
  if (!version && version.error().http_status == 0) return version.error();
  return api;
}

}  // namespace ballast::cli
