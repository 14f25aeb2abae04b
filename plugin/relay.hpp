// The audio thread's work: input to the daemon, and its answers to the output. Whatever the daemon does,
// every input sounds once, as its answer or plain, and nothing that the daemon pressed stays down.
//
// A stint is a stretch of input that one engine hears. It ends when the daemon misses a deadline or goes,
// and the next begins once the daemon shows life. Time is counted in samples since the first block.
#pragma once

#include "mailbox.hpp"
#include "sounding.hpp"

namespace agogic {

struct Position {
    double quarters, tempo, barStart, numerator, denominator, rolling, loopStart, loopEnd;  // 0: not said
};

struct Output {
    // False if the host has no room. `bytes` stays valid until the next block.
    virtual bool write(uint32_t offset, const uint8_t* bytes, uint32_t size) = 0;
};

class Relay {
  public:
    explicit Relay(Mailbox& mailbox);

    // Any thread.
    std::array<std::atomic<float>, kParameters.size()> values;
    std::atomic<Status> status{Status::Waiting};

    // Between blocks. Drops the queued notes and pedals, and has the next block release what sounds.
    void restart(double sampleRate);
    static uint32_t latency(double sampleRate);

    // Each block: `begin`, then positions and messages in the order of their offsets, then `finish`.
    void begin(uint32_t samples, bool offline, Output& output);
    void position(uint32_t offset, const Position& position);
    void message(uint32_t offset, const uint8_t* bytes, uint32_t size);
    void finish();

  private:
    static constexpr uint32_t kMostHeld = 16384;
    struct Held {
        ShortMessage start;
        bool answered;
    };

    void join();
    void leave();
    void drop();
    void send(const Header& header, const void* body = nullptr);
    void sendChangedValues();
    bool playPlain(int64_t until, bool force = false);
    bool takeFromDaemon(const Header& header);
    bool playAnswer(const Header& header);
    bool play(int64_t sample, const Header& header, const FrameQueue& from);
    bool write(int64_t sample, uint32_t size);
    bool waitForDaemon(Mailbox::Time& since);
    int64_t stamp(uint32_t offset);
    int64_t samplesIn(double seconds) const { return static_cast<int64_t>(seconds * sampleRate_); }

    Mailbox& mailbox_;
    Sounding sounding_;
    double sampleRate_ = 1;
    int64_t latency_ = 0;

    FrameQueue inputs_;  // those numbered from `oldestId_` up to `nextId_`
    std::vector<Held> held_ = std::vector<Held>(kMostHeld);
    uint32_t oldestId_ = 0, nextId_ = 0, plainNotes_ = 0;

    uint32_t stint_ = 0, joinedStint_ = 0, firstId_ = 0;
    bool inStint_ = false, mayJoin_ = true, mustRelease_ = false, despaired_ = false, refusedValue_ = false;
    int64_t plainUntil_ = 0;  // no answer overtakes the input from before its stint
    int64_t settled_ = 0;     // the daemon has sent all that sounds before this
    int64_t deadline_ = 0;    // and nothing is overdue before this

    std::array<float, kParameters.size()> sentValues_{};
    Position position_{};
    int64_t positionAt_ = 0, valuesAt_ = 0, clockAt_ = 0, inputAt_ = 0;
    bool hasNews_ = false;

    Output* output_ = nullptr;
    bool offline_ = false;
    int64_t now_ = 0, end_ = 0, writtenAt_ = 0;
    std::vector<uint8_t> written_ = std::vector<uint8_t>(2 * kLargestBody);
    size_t writtenSize_ = 0;
};

}  // namespace agogic
