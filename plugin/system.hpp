// All that differs between systems: posix.cpp and windows.cpp. None of it is for the audio thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace agogic {

// A stream to this user's daemon. It never blocks, except in `waitToReceive`.
struct Socket {
    intptr_t handle = -1;
    // Where the system cannot vouch for the other end, each end shows a secret from the user's own folder.
    std::string password, countersign;

    bool isOpen() const { return handle != -1; }
    bool open();
    void close();
    void waitToReceive(int milliseconds) const;
    // These give the number of bytes moved, or -1 once the other end has gone.
    ptrdiff_t send(const uint8_t* bytes, size_t size) const;
    ptrdiff_t receive(uint8_t* bytes, size_t size) const;
};

bool launchDaemon();  // false if there is none to start
std::string hostProgram();

}  // namespace agogic
