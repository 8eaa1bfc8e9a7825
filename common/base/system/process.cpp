#include "common/base/system/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "common/base/clock.h"
#include "common/base/system/files.h"
#include "common/base/system/program.h"

namespace ballast {
namespace {

constexpr Duration kPollInterval = 5ms;

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::vector<std::string> EnvironmentWith(const std::vector<std::string>& additions) {
  std::vector<std::string> entries = OriginalEnvironment();
  for (const std::string& addition : additions) {
    const std::string prefix = addition.substr(0, addition.find('=') + 1);
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    entries.push_back(addition);
  }
  return entries;
}

}  // namespace

Result<Process> Process::Start(const Command& command, int output, int errors) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (command.input) {
    posix_spawn_file_actions_adddup2(&files, *command.input, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  // The child must not inherit our connections, and POSIX has no one way to say so.
#ifdef __APPLE__
  constexpr short kCloseTheRest = POSIX_SPAWN_CLOEXEC_DEFAULT;
#else
  constexpr short kCloseTheRest = 0;
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#endif

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | kCloseTheRest);

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = EnvironmentWith(command.environment);
  pid_t id = 0;
  const int failure = posix_spawnp(&id, arguments.at(0).c_str(), &files, &attributes, Pointers(arguments).data(),
                                   Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (failure != 0) return Error{fmt::format("cannot run {}: {}", arguments[0], SystemMessage(failure))};
  return Process(id);
}

Process& Process::operator=(Process&& other) noexcept {
  std::swap(id_, other.id_);
  std::swap(exit_code_, other.exit_code_);
  return *this;
}

Process::~Process() {
  if (id_ == 0 || exit_code_) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::Signal(int signal) const {
  if (id_ != 0 && !exit_code_) kill(id_, signal);
}

std::optional<int> Process::Wait(Duration timeout) {
  const MonoTime deadline = MonoNow() + timeout;
  while (!exit_code_) {
    int status = 0;
    if (waitpid(id_, &status, WNOHANG) == id_) {
      exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    } else if (MonoNow() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(kPollInterval);
    }
  }
  return exit_code_;
}

}  // namespace ballast
