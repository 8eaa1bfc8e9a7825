#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

// What every program does at its start and end, and what it knows of itself.
namespace ballast {

// Wraps a program's main function: prepares the process while it has one thread, and turns an error or an exception
// into one line on standard error and exit code 1.
int RunProgram(std::string_view name, int argc, char** argv, Result<int> (*run)(int argc, char** argv));

// Holds back SIGTERM and SIGINT for AwaitTermination. Call it before any thread starts.
void HoldTerminationSignals();
void AwaitTermination();

// The environment as the program received it, as NAME=value.
const std::vector<std::string>& OriginalEnvironment();

std::string HostName();
// The machine's name and a random suffix: tells apart replicas, and the lives of one replica.
const std::string& ProcessIdentity();

}  // namespace ballast
