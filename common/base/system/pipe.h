#pragma once

#include <string>

#include "common/base/result.h"
#include "common/base/system/files.h"
#include "common/base/time.h"

namespace ballast {

// A pipe to or from a child process. It keeps both ends open, so it does not tell when the child has ended.
class Pipe {
 public:
  static Result<Pipe> Open();

  int Inlet() const { return *inlet_; }
  int Outlet() const { return *outlet_; }

  // What has been written by now. While there is nothing, it waits for up to `patience`.
  std::string Take(Duration patience) const;
  // Its reader sees the end of the input.
  void CloseInlet() { inlet_ = Descriptor(); }

 private:
  Pipe(int outlet, int inlet) : outlet_(outlet), inlet_(inlet) {}
  Descriptor outlet_;
  Descriptor inlet_;
};

}  // namespace ballast
