#include "common/base/system/pipe.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace ballast {

Result<Pipe> Pipe::Open() {
  // Process::Start passes on only the descriptors that it is given, so these need no close-on-exec.
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return Error{"cannot make a pipe: " + SystemMessage(errno)};
  return Pipe(ends[0], ends[1]);
}

std::string Pipe::Take(Duration patience) const {
  pollfd readable{.fd = *outlet_, .events = POLLIN};
  int waiting = 0;
  if (poll(&readable, 1, static_cast<int>(patience.count())) <= 0 || ioctl(*outlet_, FIONREAD, &waiting) != 0)
    return "";
  std::string text(waiting, '\0');
  text.resize(std::max<ssize_t>(read(*outlet_, text.data(), text.size()), 0));
  return text;
}

}  // namespace ballast
