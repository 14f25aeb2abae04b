// The daemon as the audio thread sees it.
#pragma once

#include <chrono>

#include "frames.hpp"

namespace agogic {

struct Mailbox {
    using Time = std::chrono::steady_clock::time_point;

    virtual ~Mailbox() = default;
    // For an offline export only. False once there is no hope, for a caller who has waited `since` then.
    virtual bool waitForNews(Time since) = 0;

    FrameQueue toDaemon, fromDaemon;
    std::atomic<bool> wanted{false};              // a host that only scans the plug-in starts no daemon
    std::atomic<Status> status{Status::Waiting};  // to show while the daemon does not answer
};

}  // namespace agogic
