#include "common/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>

#include "common/base/clock.h"
#include "common/base/json_view.h"

namespace ballast::log {
namespace {

constexpr std::array kNames{"debug", "info", "warn", "error"};
constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};

spdlog::logger MakeLogger(std::string_view program, Level level, Stream stream) {
  spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stderr_sink_mt>();
  if (stream == Stream::kStdout) sink = std::make_shared<spdlog::sinks::stdout_sink_mt>();
  spdlog::logger logger(std::string(program), std::move(sink));
  logger.set_pattern("%v");
  logger.set_level(kLevels.at(static_cast<int>(level)));
  return logger;
}

spdlog::logger& Logger() {
  static spdlog::logger logger = MakeLogger("ballast", Level::kWarn, Stream::kStderr);
  return logger;
}

}  // namespace

void Configure(std::string_view program, Level level, Stream stream) { Logger() = MakeLogger(program, level, stream); }

void Write(Level level, std::string_view message, Fields fields) {
  const auto index = static_cast<int>(level);
  if (!Logger().should_log(kLevels.at(index))) return;
  std::string line = fmt::format(R"({{"ts":"{}","level":"{}","logger":"{}","msg":)", FormatMicroTime(WallNow()),
                                 kNames.at(index), Logger().name());
  AppendQuoted(line, message);
  for (const auto& [key, value] : fields) {
    line += ',';
    AppendQuoted(line, key);
    line += ':';
    AppendQuoted(line, value);
  }
  line += '}';
  Logger().log(kLevels.at(index), spdlog::string_view_t(line));
}

}  // namespace ballast::log
