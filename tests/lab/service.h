#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "common/base/bytes.h"
#include "common/base/system/process.h"
#include "common/http/message.h"

namespace ballast::lab {

// A program that runs in the background with its output in a file. It starts at once and is killed with its owner.
class Service {
 public:
  Service(Command command, std::string log_file);

  void Start();
  // Waits for the exit code.
  int Stop(int signal = SIGTERM);
  std::optional<int> Wait(Duration timeout) { return process_->Wait(timeout); }
  bool Running() { return !Wait(0s); }
  void Signal(int signal) const { process_->Signal(signal); }
  pid_t Id() const { return process_->Id(); }

  // A figure in kB from /proc/PID/status, such as VmRSS or VmHWM.
  Bytes Memory(const std::string& field) const;
  double CpuSeconds() const;
  int OpenDescriptors() const;

  std::string Log() const;
  std::string LogTail(int lines = 25) const;
  // Waits until `url` answers 200. Fails at once, with the log, if the program ends.
  void AwaitOk(const std::string& url);

 private:
  Command command_;
  std::string log_file_;
  std::optional<Process> process_;
};

struct CommandOutput {
  int exit_code = 0;
  std::string output;
  std::string errors;
};

// Runs a command to its end. It is an error if it cannot start or outlasts `timeout`.
Result<CommandOutput> RunCommand(const Command& command, Duration timeout);

// Runs a command that must succeed, and returns its output.
std::string Run(std::vector<std::string> arguments);

// A number from the environment, for making a test longer or different.
std::int64_t Setting(const char* name, std::int64_t fallback);

// A GET, or with a body a POST, that checks no certificate.
Result<http::Response> Fetch(const std::string& url, const std::string& body = {});

// The sample whose line in a Prometheus scrape starts with `series`, such as name{label="x"}.
std::optional<double> MetricValue(const std::string& scrape, const std::string& series);

}  // namespace ballast::lab
