#include "link.hpp"

#include <utility>

namespace agogic {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Waking the daemon costs more than what it then does. So all instances speak seldom, and at the same
// moments.
constexpr auto kExchangeGap = 100ms;
constexpr auto kConnectGap = 40ms;
constexpr auto kRefusedGap = 2s, kLaunchGap = 5s;
constexpr auto kPatience = 15s;  // a daemon that is loading says so every second
constexpr size_t kReadBytes = 16384;

// One launch serves all the instances in a host. False if there is no daemon to start.
bool launchUnlessLaunched() {
    static std::mutex mutex;
    static Mailbox::Time next;
    static bool launched = false;
    const std::lock_guard<std::mutex> lock(mutex);
    if (Clock::now() >= next) {
        next = Clock::now() + kLaunchGap;
        launched = launchDaemon();
    }
    return launched;
}

}  // namespace

Link::Link(const char* format) : format_(format), thread_(&Link::run, this) {}

Link::~Link() {
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
    socket_.close();
}

bool Link::waitForNews(Time since) {
    std::unique_lock<std::mutex> lock(mutex_);
    hurried_ = true;
    wake_.notify_one();
    exchanged_.wait_for(lock, kPatience, [&, before = exchanges_] { return exchanges_ != before; });
    return status == Status::Waiting && Clock::now() < std::max(since, heard_.load()) + kPatience;
}

void Link::run() {
    std::unique_lock<std::mutex> lock(mutex_);
    while (!stopping_) {
        const Time now = Clock::now(), next = now - now.time_since_epoch() % kExchangeGap + kExchangeGap;
        const bool hurried = std::exchange(hurried_, false);
        lock.unlock();
        if (wanted) exchange(hurried);
        if (hurried && !socket_.isOpen()) std::this_thread::sleep_until(next);
        lock.lock();
        ++exchanges_;
        exchanged_.notify_one();
        wake_.wait_until(lock, next, [&] { return stopping_ || hurried_; });
    }
}

void Link::exchange(bool hurried) {
    if (mustReportLoss_) mustReportLoss_ = !fromDaemon.push({Kind::Lost, 0, 0, 0});
    if (mustReportLoss_ || (!socket_.isOpen() && !connect())) return;
    bool sent = false;
    const bool sound = send(sent);
    if (sound && (sent || hurried))
        socket_.waitToReceive(hurried ? 2 : static_cast<int>(kExchangeGap / 1ms) - 5);
    if (!receive() || !sound) disconnect();
}

bool Link::connect() {
    if (Clock::now() < nextAttempt_) return false;
    nextAttempt_ = Clock::now() + kConnectGap;
    if (!socket_.open()) {
        status = launchUnlessLaunched() ? Status::Waiting : Status::NoDaemon;
        return false;
    }
    const std::string hello = socket_.password + '\n' + format_ + '\n' + hostProgram();
    queue({Kind::Hello, static_cast<uint16_t>(hello.size()), kProtocolVersion, kMagic}, hello.data());
    return true;
}

void Link::queue(const Header& header, const void* body) {
    const size_t at = unsent_.size();
    unsent_.resize(at + sizeof header + header.size);
    std::memcpy(&unsent_[at], &header, sizeof header);
    uint8_t* to = unsent_.data() + at + sizeof header;
    body != nullptr ? void(std::memcpy(to, body, header.size)) : toDaemon.copyBody(header, to);
}

bool Link::send(bool& sent) {
    for (Header header{}; welcomed_ && unsent_.size() < FrameQueue::kBytes && toDaemon.peek(header);) {
        queue(header, nullptr);
        toDaemon.pop(header);
    }
    const ptrdiff_t count = unsent_.empty() ? 0 : socket_.send(unsent_.data(), unsent_.size());
    sent = count > 0;
    if (sent) unsent_.erase(unsent_.begin(), unsent_.begin() + count);
    return count >= 0;
}

bool Link::receive() {
    std::array<uint8_t, kReadBytes> bytes;
    for (size_t total = 0; total < FrameQueue::kBytes;) {
        Header header{};
        const uint8_t* body = nullptr;
        const auto result = parser_.peek(header, body);
        if (result == FrameParser::Result::Incomplete) {
            const ptrdiff_t count = socket_.receive(bytes.data(), bytes.size());
            if (count <= 0) return count == 0;
            parser_.feed(bytes.data(), static_cast<size_t>(count));
            total += static_cast<size_t>(count);
            heard_ = Clock::now();
            continue;
        }
        if (result == FrameParser::Result::Whole && !welcomed_ && header.kind == Kind::Welcome &&
            header.id == kProtocolVersion && std::string(body, body + header.size) == socket_.countersign) {
            welcomed_ = true;
            status = Status::Waiting;
        } else if (result == FrameParser::Result::Malformed || !welcomed_ || header.kind == Kind::Refusal) {
            status = Status::Refused;
            nextAttempt_ = Clock::now() + kRefusedGap;
            return false;
        } else if (header.kind != Kind::Busy && !fromDaemon.push(header, body)) {
            break;
        }
        parser_.pop(header);
    }
    return true;
}

void Link::disconnect() {
    socket_.close();
    parser_ = {};
    unsent_.clear();
    if (std::exchange(welcomed_, false)) mustReportLoss_ = !fromDaemon.push({Kind::Lost, 0, 0, 0});
}

}  // namespace agogic
