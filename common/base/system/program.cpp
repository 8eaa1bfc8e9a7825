#include "common/base/system/program.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <random>

extern "C" char** environ;  // POSIX leaves this declaration to the program

namespace ballast {
namespace {

sigset_t TerminationSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

int RunProgram(std::string_view name, int argc, char** argv, Result<int> (*run)(int argc, char** argv)) {
  std::string failure;
  try {
    OriginalEnvironment();
    // cpprestsdk parses the system's root certificates for every connection, only for us to discard them.
    setenv("SSL_CERT_FILE", "/dev/null", 1);  // NOLINT(concurrency-mt-unsafe): no other thread yet
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    const Result<int> code = run(argc, argv);
    if (code) return *code;
    failure = code.error().message;
  } catch (const std::exception& exception) {
    failure = exception.what();
  }
  fmt::print(stderr, "{}: {}\n", name, failure);
  return 1;
}

void HoldTerminationSignals() {
  const sigset_t signals = TerminationSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void AwaitTermination() {
  const sigset_t signals = TerminationSignals();
  int received = 0;
  sigwait(&signals, &received);
}

const std::vector<std::string>& OriginalEnvironment() {
  static const std::vector<std::string> kOriginal = [] {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
    return entries;
  }();
  return kOriginal;
}

std::string HostName() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

const std::string& ProcessIdentity() {
  static const std::string kIdentity = fmt::format("{}_{:08x}", HostName(), std::random_device()());
  return kIdentity;
}

}  // namespace ballast
