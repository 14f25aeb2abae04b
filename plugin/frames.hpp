// What the shim and the daemon say to each other. docs/plugin.md describes it; frames.py is the other side.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <vector>

#include "generated.hpp"

namespace agogic {

// Little-endian, as is every machine that runs a DAW. `size` bytes of body follow.
struct Header {
    Kind kind;
    uint16_t size;
    uint32_t id;
    int64_t sample;
};
static_assert(sizeof(Header) == 16);

constexpr size_t kLargestBody = UINT16_MAX;

// Whole frames, from one thread to one other. Neither end ever waits or allocates.
class FrameQueue {
  public:
    static constexpr size_t kBytes = size_t{1} << 19;

    bool fits(size_t bodySize) const { return kBytes - (written_ - read_) >= sizeof(Header) + bodySize; }

    bool push(const Header& header, const void* body = nullptr) {
        if (!fits(header.size)) return false;
        const size_t at = written_;
        put(at, &header, sizeof header);
        if (body != nullptr) put(at + sizeof header, body, header.size);
        written_ = at + sizeof header + header.size;
        return true;
    }

    bool peek(Header& header) const {
        if (read_ == written_) return false;
        get(read_, &header, sizeof header);
        return true;
    }

    // These two take the header that `peek` gave.
    void copyBody(const Header& header, void* to) const { get(read_ + sizeof header, to, header.size); }
    void pop(const Header& header) { read_ += sizeof header + header.size; }

  private:
    void put(size_t at, const void* from, size_t size) {
        const size_t first = std::min(size, kBytes - at % kBytes);
        std::memcpy(&bytes_[at % kBytes], from, first);
        std::memcpy(bytes_.data(), static_cast<const uint8_t*>(from) + first, size - first);
    }

    void get(size_t at, void* to, size_t size) const {
        const size_t first = std::min(size, kBytes - at % kBytes);
        std::memcpy(to, &bytes_[at % kBytes], first);
        std::memcpy(static_cast<uint8_t*>(to) + first, bytes_.data(), size - first);
    }

    std::vector<uint8_t> bytes_ = std::vector<uint8_t>(kBytes);
    std::atomic<size_t> written_{0}, read_{0};
};

// Finds the daemon's frames in a stream that is cut anywhere.
class FrameParser {
  public:
    enum class Result { Incomplete, Whole, Malformed };

    void feed(const uint8_t* bytes, size_t size) {
        unread_.erase(unread_.begin(), unread_.begin() + static_cast<ptrdiff_t>(taken_));
        unread_.insert(unread_.end(), bytes, bytes + size);
        taken_ = 0;
    }

    // `body` is valid until the next `feed`.
    Result peek(Header& header, const uint8_t*& body) const {
        if (unread_.size() - taken_ < sizeof header) return Result::Incomplete;
        std::memcpy(&header, &unread_[taken_], sizeof header);
        if (!isSound(header)) return Result::Malformed;
        if (unread_.size() - taken_ < sizeof header + header.size) return Result::Incomplete;
        body = unread_.data() + taken_ + sizeof header;
        return Result::Whole;
    }

    void pop(const Header& header) { taken_ += sizeof header + header.size; }

  private:
    static bool isSound(const Header& header) {
        switch (header.kind) {
            case Kind::Welcome:
            case Kind::Refusal:
            case Kind::Answer:
            case Kind::Addition: return true;
            case Kind::Restorations: return header.size % 3 == 0 && header.size <= 3 * kMostRestorations;
            case Kind::Horizon: return header.size == sizeof(int64_t);
            case Kind::Joined:
            case Kind::Busy:
            case Kind::Forgot:
            case Kind::Panic: return header.size == 0;
            default: return false;
        }
    }

    std::vector<uint8_t> unread_;
    size_t taken_ = 0;
};

}  // namespace agogic
