#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"

// Child processes, such as the plugin's kubectl. A Process is for one thread.
namespace ballast {

struct Command {
  std::vector<std::string> arguments;    // the first is looked up in PATH; no shell is involved
  std::vector<std::string> environment;  // NAME=value, on top of this program's own
  std::optional<int> input;              // the descriptor of its standard input, which is otherwise empty
};

// A child process, killed when its owner goes.
class Process {
 public:
  // The descriptors become the child's standard output and error.
  static Result<Process> Start(const Command& command, int output, int errors);

  Process(Process&& other) noexcept : id_(std::exchange(other.id_, 0)), exit_code_(other.exit_code_) {}
  Process& operator=(Process&& other) noexcept;
  ~Process();

  pid_t Id() const { return id_; }
  void Signal(int signal) const;
  // The exit code (128 + N after signal N), or nothing if it still runs after `timeout`.
  std::optional<int> Wait(Duration timeout);

 private:
  explicit Process(pid_t id) : id_(id) {}
  pid_t id_;
  std::optional<int> exit_code_;
};

}  // namespace ballast
