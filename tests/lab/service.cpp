#include "tests/lab/service.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "common/base/clock.h"
#include "common/base/system/files.h"
#include "common/base/system/pipe.h"
#include "common/base/text.h"
#include "common/http/client.h"
#include "tests/lab/await.h"

namespace ballast::lab {

Service::Service(Command command, std::string log_file) : command_(std::move(command)), log_file_(std::move(log_file)) {
  Start();
}

void Service::Start() {
  const Descriptor log(open(log_file_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  process_.reset();
  process_ = Must(Process::Start(command_, *log, *log));
}

int Service::Stop(int signal) {
  Signal(signal);
  const auto exit_code = Wait(90s);
  if (!exit_code) throw std::runtime_error(command_.arguments[0] + " does not stop:\n" + LogTail());
  return *exit_code;
}

Bytes Service::Memory(const std::string& field) const {
  const std::string status = Must(ReadFile(fmt::format("/proc/{}/status", Id())));
  return KiB(std::stoll(status.substr(status.find(field + ":") + field.size() + 1)));
}

double Service::CpuSeconds() const {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(Id(), &clock) != 0 || clock_gettime(clock, &used) != 0)
    throw std::runtime_error("cannot read a process's CPU time");
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

int Service::OpenDescriptors() const {
  return static_cast<int>(std::ranges::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", Id()))));
}

std::string Service::Log() const { return Must(ReadFile(log_file_)); }

std::string Service::LogTail(int lines) const {
  const auto all = Split(Log(), '\n');
  return Join({all.end() - std::min<std::ptrdiff_t>(lines, std::ssize(all)), all.end()}, "\n");
}

void Service::AwaitOk(const std::string& url) {
  std::string last;
  try {
    Await(
        url,
        [&] {
          if (!Running()) throw std::runtime_error("it has ended");
          const auto response = Fetch(url);
          last = response ? response->body : response.error().message;
          return response && response->status == 200;
        },
        2min);
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(fmt::format("{}: {}\n{}\n{}", command_.arguments[0], failure.what(), last, LogTail()));
  }
}

Result<CommandOutput> RunCommand(const Command& command, Duration timeout) {
  const auto output = Pipe::Open();
  if (!output) return output.error();
  const auto errors = Pipe::Open();
  if (!errors) return errors.error();
  auto process = Process::Start(command, output->Inlet(), errors->Inlet());
  if (!process) return process.error();

  // The end is the process's, not the pipes': what it left running may keep those for hours.
  const MonoTime deadline = MonoNow() + timeout;
  CommandOutput ran;
  while (true) {
    const auto exit_code = process->Wait(0s);
    const std::string more_errors = errors->Take(0s);
    ran.errors += more_errors;
    ran.output += output->Take(exit_code || !more_errors.empty() ? 0ms : 5ms);
    if (exit_code) {
      ran.exit_code = *exit_code;
      return ran;
    }
    if (MonoNow() >= deadline)
      return Error{fmt::format("{} did not finish in {}", command.arguments[0], FormatDuration(timeout))};
  }
}

std::string Run(std::vector<std::string> arguments) {
  const Command command{std::move(arguments)};
  const CommandOutput ran = Must(RunCommand(command, 3min));
  if (ran.exit_code != 0)
    throw std::runtime_error(fmt::format("{}: {}{}", Join(command.arguments, " "), ran.output, ran.errors));
  return ran.output;
}

std::int64_t Setting(const char* name, std::int64_t fallback) {
  return ParseInt(Environment(name).value_or("")).value_or(fallback);
}

Result<http::Response> Fetch(const std::string& url, const std::string& body) {
  const std::size_t path = url.find('/', url.find("//") + 2);
  const auto client =
      http::Client::Create({.url = url.substr(0, path), .verify = http::ClientOptions::Verify::kNothing});
  if (!client) return client.error();
  return client->Send({.method = body.empty() ? "GET" : "POST",
                       .target = url.substr(path),
                       .body = body,
                       .timeout = 30s,
                       .reply_limit = MiB(256)});
}

std::optional<double> MetricValue(const std::string& scrape, const std::string& series) {
  for (const std::string& line : Split(scrape, '\n')) {
    if (line.starts_with(series + " ")) return std::stod(line.substr(series.size()));
  }
  return std::nullopt;
}

}  // namespace ballast::lab
