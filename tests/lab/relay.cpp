#include "tests/lab/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <stdexcept>

#include "tests/lab/await.h"

namespace ballast::lab {
namespace {

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void Enable(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(*socket, level, option, &on, sizeof on);
}

// False once either side has closed.
bool Pass(const Descriptor& from, const Descriptor& to, std::atomic<std::size_t>& counter) {
  std::array<char, 64 << 10> bytes;
  const ssize_t size = recv(*from, bytes.data(), bytes.size(), 0);
  if (size <= 0) return false;
  counter += size;
  return send(*to, bytes.data(), size, MSG_NOSIGNAL) == size;
}

}  // namespace

Descriptor Connect(int port) {
  Descriptor connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = Loopback(port);
  if (!connection || connect(*connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return Descriptor();
  Enable(connection, IPPROTO_TCP, TCP_NODELAY);
  return connection;
}

Relay::Relay(std::vector<int> targets, int port)
    : targets_(std::move(targets)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  Enable(listener_, SOL_SOCKET, SO_REUSEADDR);
  sockaddr_in address = Loopback(port);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(*listener_, generic, size) != 0 || listen(*listener_, SOMAXCONN) != 0 ||
      getsockname(*listener_, generic, &size) != 0) {
    throw std::runtime_error("the relay cannot listen: " + SystemMessage(errno));
  }
  port_ = ntohs(address.sin_port);
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void Relay::Cut() {
  cut_ = true;
  Await("the relay to close its connections", [this] { return !cut_; });
}

void Relay::Accept() {
  Descriptor client(accept4(*listener_, nullptr, nullptr, SOCK_CLOEXEC));
  Enable(client, IPPROTO_TCP, TCP_NODELAY);
  for (std::size_t tried = 0; tried < targets_.size(); ++tried) {
    if (Descriptor server = Connect(diversion_ != 0 ? diversion_.load() : targets_[turn_++ % targets_.size()])) {
      links_.push_back({std::move(client), std::move(server)});
      return;
    }
  }
}

void Relay::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (cut_) {
      links_.clear();
      cut_ = false;
    }
    std::vector<pollfd> watched;
    for (const Link& link : links_)
      watched.insert(watched.end(), {{*link.client, POLLIN, 0}, {*link.server, POLLIN, 0}});
    watched.push_back({*listener_, POLLIN, 0});
    if (poll(watched.data(), stalled_ ? 0 : watched.size(), 20) <= 0 || stalled_) continue;

    for (std::size_t i = links_.size(); i-- > 0;) {
      const Link& link = links_[i];
      const bool open = (watched[2 * i].revents == 0 || Pass(link.client, link.server, from_clients_)) &&
                        (watched[2 * i + 1].revents == 0 || Pass(link.server, link.client, to_clients_));
      if (!open) links_.erase(links_.begin() + static_cast<std::ptrdiff_t>(i));
    }
    if (watched.back().revents != 0) Accept();
  }
}

}  // namespace ballast::lab
