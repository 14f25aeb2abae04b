// The thread that finds or starts the daemon, and carries frames between it and the audio thread.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "mailbox.hpp"
#include "system.hpp"

namespace agogic {

class Link final : public Mailbox {
  public:
    explicit Link(const char* format);
    ~Link() override;

    bool waitForNews(Time since) override;

  private:
    void run();
    void exchange(bool hurried);
    bool connect();
    bool send(bool& sent);
    bool receive();
    void disconnect();
    void queue(const Header& header, const void* body);

    const std::string format_;
    Socket socket_;
    FrameParser parser_;
    std::vector<uint8_t> unsent_;
    bool welcomed_ = false, mustReportLoss_ = false;
    Time nextAttempt_{};
    std::atomic<Time> heard_{};

    std::mutex mutex_;  // guards the next three
    bool stopping_ = false, hurried_ = false;
    uint64_t exchanges_ = 0;
    std::condition_variable wake_, exchanged_;
    std::thread thread_;
};

}  // namespace agogic
