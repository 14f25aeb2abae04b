#include "relay.hpp"

#include <cmath>

namespace agogic {
namespace {

constexpr double kClockGapSeconds = 0.012;
constexpr double kChangeGapSeconds = 0.02;                        // automation moves in every block
constexpr double kSteadyQuarters = 0.001, kSteadyTempo = 0.0005;  // as does a ramp of the tempo

ShortMessage startOf(const uint8_t* bytes, uint32_t size) {
    return size == 3 ? ShortMessage{bytes[0], bytes[1], bytes[2]} : ShortMessage{};
}

}  // namespace

Relay::Relay(Mailbox& mailbox) : mailbox_(mailbox) {
    for (size_t index = 0; index < values.size(); ++index) values[index] = kParameters[index].initial;
}

uint32_t Relay::latency(double sampleRate) {
    return static_cast<uint32_t>(std::lround(kLatencySeconds * sampleRate));
}

void Relay::restart(double sampleRate) {
    sampleRate_ = sampleRate;
    latency_ = latency(sampleRate);
    position_ = {};
    drop();
    mayJoin_ = true;
    despaired_ = false;
    mailbox_.wanted = true;
}

void Relay::begin(uint32_t samples, bool offline, Output& output) {
    output_ = &output;
    offline_ = offline;
    writtenAt_ = now_ = end_;
    end_ = now_ + samples;
    writtenSize_ = 0;
    Mailbox::Time since{};
    for (Header header{}; !inStint_ && !mayJoin_;) {
        if (mailbox_.fromDaemon.peek(header))
            takeFromDaemon(header);
        else if (!waitForDaemon(since))
            break;
    }
    if (!inStint_ && mayJoin_) join();
    if (inStint_ && now_ >= valuesAt_ + samplesIn(kChangeGapSeconds)) sendChangedValues();
}

void Relay::position(uint32_t offset, const Position& position) {
    const int64_t sample = stamp(offset);
    const double elapsed = static_cast<double>(sample - positionAt_) / sampleRate_;
    const double expected = position_.quarters + position_.rolling * elapsed * position_.tempo / 60;
    if (position.rolling == position_.rolling && std::abs(position.quarters - expected) < kSteadyQuarters &&
        std::abs(position.tempo - position_.tempo) <= kSteadyTempo * position.tempo &&
        position.barStart == position_.barStart && position.numerator == position_.numerator &&
        position.denominator == position_.denominator && position.loopStart == position_.loopStart &&
        position.loopEnd == position_.loopEnd)
        return;
    position_ = position;
    positionAt_ = sample;
    send({Kind::Position, sizeof position, 0, sample}, &position);
}

void Relay::message(uint32_t offset, const uint8_t* bytes, uint32_t size) {
    if (size == 0) return;
    if (size > kLargestBody) {  // a dump too large to hold loses only its delay
        output_->write(static_cast<uint32_t>(writtenAt_ - now_), bytes, size);
        return;
    }
    // In a flood, the oldest leave early rather than be lost.
    while (nextId_ - oldestId_ == kMostHeld || !inputs_.fits(size)) {
        leave();
        playPlain(INT64_MAX, true);
    }
    const Header header{Kind::Message, static_cast<uint16_t>(size), nextId_, stamp(offset)};
    inputs_.push(header, bytes);
    held_[nextId_++ % kMostHeld] = {startOf(bytes, size), false};
    send(header, bytes);
}

void Relay::finish() {
    const bool isDue = hasNews_ || deadline_ < end_ + samplesIn(kLeadSeconds);
    if (offline_ || (isDue && end_ >= clockAt_ + samplesIn(kClockGapSeconds))) {
        send({Kind::Clock, sizeof plainNotes_, offline_ ? 1U : 0U, end_}, &plainNotes_);
        clockAt_ = end_;
        hasNews_ = false;
    }
    Mailbox::Time since{};
    for (Header header{}; playPlain(end_);) {
        if (mailbox_.fromDaemon.peek(header)) {
            if (!takeFromDaemon(header)) break;
        } else if (!inStint_ || (offline_ && !despaired_ ? settled_ : deadline_) >= end_) {
            break;
        } else if (!waitForDaemon(since)) {
            leave();
        }
    }
    const Status performing = refusedValue_ ? Status::ValueRefused : Status::Performing;
    status = inStint_ && joinedStint_ == stint_ ? performing : mailbox_.status.load();
}

void Relay::join() {
    struct {
        double sampleRate;
        std::array<float, kParameters.size()> values;
    } body{sampleRate_, {}};
    for (size_t index = 0; index < values.size(); ++index) body.values[index] = values[index];
    if (!mailbox_.toDaemon.push({Kind::Join, sizeof(double) + sizeof body.values, stint_ + 1, now_}, &body))
        return;
    ++stint_;
    sentValues_ = body.values;
    inStint_ = true;
    mayJoin_ = false;
    firstId_ = nextId_;
    plainUntil_ = oldestId_ == nextId_ ? now_ : inputAt_ + latency_;
    settled_ = now_;
    deadline_ = now_ + latency_;
    send({Kind::Position, sizeof position_, 0, positionAt_}, &position_);
}

void Relay::leave() {
    if (!inStint_) return;
    inStint_ = false;
    mustRelease_ = true;
    mayJoin_ = joinedStint_ == stint_;
}

void Relay::drop() {
    leave();
    for (uint32_t id = oldestId_; id != nextId_; ++id) {
        Held& held = held_[id % kMostHeld];
        held.answered = held.answered || Sounding::isKeyOrPedal(held.start);
    }
    sounding_.forgetInput();
    mustRelease_ = true;
}

void Relay::send(const Header& header, const void* body) {
    hasNews_ = true;
    if (inStint_ && !mailbox_.toDaemon.push(header, body)) leave();
}

void Relay::sendChangedValues() {
    for (uint32_t index = 0; index < values.size(); ++index) {
        const float value = values[index];
        if (value == sentValues_[index]) continue;
        sentValues_[index] = value;
        valuesAt_ = now_;
        send({Kind::Value, sizeof value, index, now_}, &value);
    }
}

// Plays the input that is no longer the daemon's, or with `force` just the oldest. False if the host is full.
bool Relay::playPlain(int64_t until, bool force) {
    if (mustRelease_ && !force) {
        mustRelease_ = !sounding_.releaseOrphans([&](const ShortMessage& release) {
            if (writtenSize_ + release.size() > written_.size()) return false;
            std::copy(release.begin(), release.end(), &written_[writtenSize_]);
            return write(now_, release.size());
        });
        if (mustRelease_) return false;
    }
    for (Header header{}; inputs_.peek(header);) {
        const Held& held = held_[oldestId_ % kMostHeld];
        if (!held.answered) {
            const bool isDaemons = inStint_ && static_cast<int32_t>(oldestId_ - firstId_) >= 0;
            if (isDaemons || header.sample + latency_ >= until) break;
            if (!play(force ? now_ : header.sample + latency_, header, inputs_) && !force) return false;
            sounding_.consumed(held.start);
            if (isNoteOn(held.start)) ++plainNotes_;
        }
        inputs_.pop(header);
        ++oldestId_;
        if (force) break;
    }
    return true;
}

// False if the frame must wait for a later block.
bool Relay::takeFromDaemon(const Header& header) {
    const bool isCurrent = inStint_ && joinedStint_ == stint_;
    if (header.kind == Kind::Joined) {
        joinedStint_ = header.id;
        mayJoin_ = mayJoin_ || (!inStint_ && joinedStint_ == stint_);
        despaired_ = false;
    } else if (header.kind == Kind::Lost) {
        leave();
        mayJoin_ = true;
    } else if (header.kind == Kind::Panic) {
        drop();
    } else if (isCurrent && header.kind == Kind::Horizon) {
        mailbox_.fromDaemon.copyBody(header, &deadline_);
        settled_ = std::min(header.sample, end_ + latency_);
        deadline_ = std::min(deadline_, end_ + latency_);
        refusedValue_ = header.id != 0;
    } else if (isCurrent && header.kind == Kind::Restorations) {
        mailbox_.fromDaemon.copyBody(header, sounding_.restorations.data());
        sounding_.restorationCount = header.size / sizeof(ShortMessage);
    } else if (isCurrent && (header.kind == Kind::Forgot || header.sample > end_ + 2 * latency_)) {
        leave();
    } else if (isCurrent && (header.kind == Kind::Answer || header.kind == Kind::Addition)) {
        if (!playAnswer(header)) return false;
    }
    mailbox_.fromDaemon.pop(header);
    return true;
}

bool Relay::playAnswer(const Header& header) {
    const int64_t sample = std::max(header.sample, plainUntil_);
    if (sample >= end_ || (header.size > 0 && !play(sample, header, mailbox_.fromDaemon))) return false;
    const uint32_t id = firstId_ + header.id;
    Held& held = held_[id % kMostHeld];
    if (header.kind == Kind::Answer && id - oldestId_ < nextId_ - oldestId_ && !held.answered) {
        held.answered = true;
        sounding_.consumed(held.start);
    }
    return true;
}

bool Relay::play(int64_t sample, const Header& header, const FrameQueue& from) {
    if (writtenSize_ + header.size > written_.size()) return false;
    from.copyBody(header, &written_[writtenSize_]);
    // What does not fit an empty block never will, and must not hold up the rest.
    return write(sample, header.size) || writtenSize_ == 0;
}

bool Relay::write(int64_t sample, uint32_t size) {
    const uint8_t* bytes = &written_[writtenSize_];
    writtenAt_ = std::max(writtenAt_, sample);
    if (!output_->write(static_cast<uint32_t>(writtenAt_ - now_), bytes, size)) return false;
    sounding_.played(startOf(bytes, size));
    writtenSize_ += size;
    return true;
}

bool Relay::waitForDaemon(Mailbox::Time& since) {
    if (!offline_ || despaired_) return false;
    if (since == Mailbox::Time{}) since = std::chrono::steady_clock::now();
    despaired_ = !mailbox_.waitForNews(since);
    return !despaired_;
}

// Some hosts give offsets out of order, or beyond the block.
int64_t Relay::stamp(uint32_t offset) {
    inputAt_ = std::max({inputAt_, now_, std::min(now_ + offset, end_ - 1)});
    return inputAt_;
}

}  // namespace agogic
