#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/application_profile.h"
#include "common/profiles/credentials.h"

namespace ballast::profiles {

// Everything that a pointer reaches, where a segment "*" stands for each item of an array or an object.
std::vector<JsonView> Reach(JsonView root, const api::Pointer& pointer);

// Applies an ApplicationProfile's pointers and checks to a reply, or to one entry of it, and notes what it found there
// for the profile's author. Figures are left out of the notes, or each probe would rewrite the group's status.
class ReplyReader {
 public:
  // `self` is the id of the member that replied.
  ReplyReader(JsonView root, int status, std::optional<std::string> self, const Credentials& credentials)
      : root_(root), status_(status), self_(std::move(self)), credentials_(credentials) {}

  // A string, a number or a boolean, as text.
  std::optional<std::string> Text(const api::Pointer& field);
  // A whole number, or text that holds one in decimal or after 0x.
  std::optional<std::int64_t> Position(const api::Pointer& field);
  // What the first check that fails means. A check of an absent field fails, unless it says otherwise.
  Problem Failure(const api::Checks& checks);
  // The first field that the checks compare and the reply lacks.
  Problem Lack(const api::Checks& checks) const;

  ReplyReader At(JsonView part) const { return {part, status_, self_, credentials_}; }
  void SetSelf(std::optional<std::string> self) { self_ = std::move(self); }
  JsonView Root() const { return root_; }
  const std::vector<std::string>& Notes() const { return notes_; }

 private:
  struct Finding {
    bool holds = false;
    std::string words;
  };

  Finding Examine(const api::Check& check) const;
  std::string Describe(const api::Pointer& field, JsonView value) const;
  void Note(std::string words);

  JsonView root_;
  int status_;
  std::optional<std::string> self_;
  const Credentials& credentials_;
  std::vector<std::string> notes_;
};

}  // namespace ballast::profiles
