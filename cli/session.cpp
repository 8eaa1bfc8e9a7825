#include "cli/session.h"

#include <fmt/core.h>
#include <unistd.h>

#include <stdexcept>

#include "cli/cluster/connect.h"
#include "common/base/system/files.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

bool IsTerminal(int descriptor) { return isatty(descriptor) != 0 && Environment("TERM") != "dumb"; }

}  // namespace

void CommonOptions::Declare(Flags& flags) {
  flags.Add("-n,--namespace", ns, "Default: the context's; for audit, plan, wait, drain-check and doctor, all");
  flags.Add("-A,--all-namespaces", all_namespaces, "Look in every namespace");
  flags.AddChoice("-o,--output", format, {"table", "json", "html"}, "table or json; for audit, also html");
  flags.AddChoice("--color", colour, {"auto", "always", "never"}, "auto, always or never");
  flags.Add("--kubeconfig", config.kubeconfig, "Default: $KUBECONFIG, then ~/.kube/config");
  flags.Add("--context", config.context, "The kubeconfig context to use");
  flags.Add("--request-timeout", timeout, "For each request to the API server; 0s for none");
  flags.Add("--ballast-namespace", own_ns, "Where Ballast's own pods are. Default: search all namespaces");
  flags.AddLogLevel(log_level);
}

Session::Session(CommonOptions options) : options_(std::move(options)), progress_(IsTerminal(STDERR_FILENO)) {}

const kube::Client& Session::Api() {
  if (api_) return *api_;
  const auto api = Connect(options_.config, kProgram);
  if (!api) throw std::runtime_error(api.error().message);
  return api_.emplace(api->WithTimeout(options_.timeout > 0s ? options_.timeout : 24h));
}

std::string Session::NamespaceOrContexts() {
  return options_.ns.empty() && !options_.all_namespaces ? Api().Namespace() : NamespaceOrAll();
}

ClusterView Session::View(const std::vector<std::string>& dump) {
  progress_.Clear();
  if (dump.empty()) return {Api(), registry_, options_.own_ns, progress_};
  auto saved = ReadDump(dump, registry_, progress_);
  if (!saved) throw std::runtime_error(saved.error().message);
  if (const std::vector<std::string>& files = saved->passed_over; !files.empty())
    Note(fmt::format("passed over {} file(s) that gave no object: {}", files.size(), JoinSome(files)));
  return ClusterView(*std::move(saved));
}

Result<Exit> Session::Write(const std::string& text, Exit exit) {
  progress_.Clear();
  const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (!written && errno != EPIPE) return Error{"cannot write the output: " + SystemMessage(errno)};
  return exit;
}

void Session::Note(const std::string& text, std::string_view label) {
  progress_.Clear();
  fmt::print(stderr, "{}: {}\n", label, Printable(text));
}

Exit Session::Misused(const std::string& mistake) {
  Note(fmt::format("{}; see {} --help", mistake, kProgram));
  return Exit::kMisused;
}

bool Session::UsesColour() const {
  using enum CommonOptions::Colour;
  return options_.colour == kAuto ? IsTerminal(STDOUT_FILENO) && !Environment("NO_COLOR") : options_.colour == kAlways;
}

}  // namespace ballast::cli
