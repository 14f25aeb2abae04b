// What has been pressed at the output, and how to let go of what the input will not.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>

#include "generated.hpp"

namespace agogic {

using ShortMessage = std::array<uint8_t, 3>;

constexpr uint8_t kNoteOff = 0x80, kNoteOn = 0x90, kKeyPressure = 0xA0, kControlChange = 0xB0,
                  kProgramChange = 0xC0, kChannelPressure = 0xD0, kPitchBend = 0xE0, kSysEx = 0xF0;
constexpr uint8_t kChannels = 16, kAllSoundOff = 120, kAllNotesOff = 123;

inline bool isNoteOn(const ShortMessage& message) {
    return (message[0] & 0xF0) == kNoteOn && message[2] != 0;
}

class Sounding {
  public:
    // The daemon's own account of how to put back the pedals and swells that it has moved.
    std::array<ShortMessage, kMostRestorations> restorations{};
    size_t restorationCount = 0;

    static bool isKeyOrPedal(const ShortMessage& message) {
        return isPedal(message) || (message[0] >= kNoteOff && message[0] < kControlChange);
    }

    // An input has been dealt with, by the daemon or by playing it plain.
    void consumed(const ShortMessage& message) {
        count(message, heldByInput_);
        const bool endsNotes = message[1] == kAllSoundOff || message[1] >= kAllNotesOff;
        if ((message[0] & 0xF0) == kControlChange && endsNotes) heldByInput_[message[0] & 0x0F] = {};
    }

    void played(const ShortMessage& message) {
        count(message, strikes_);
        if (!isPedal(message)) return;
        pedalsDown_[(message[0] & 0x0F) * kPedals + message[1] - kFirstPedal] = message[2] != 0;
        orphanedPedals_ &= pedalsDown_;
    }

    // The input that would have let go has been dropped.
    void forgetInput() {
        heldByInput_ = {};
        orphanedPedals_ = pedalsDown_;
    }

    // `play` reports to `played`. If it fails, so does this, and the next call goes on from there.
    template <typename Play>
    bool releaseOrphans(Play play) {
        for (uint8_t channel = 0; channel < kChannels; ++channel)
            for (uint8_t key = 0; key < kKeys; ++key)
                while (strikes_[channel][key] > heldByInput_[channel][key])
                    if (!play({uint8_t(kNoteOff | channel), key, 0})) return false;
        for (; restorationCount > 0; --restorationCount)
            if (!play(restorations[restorationCount - 1])) return false;
        for (unsigned at = 0; at < orphanedPedals_.size(); ++at) {
            const ShortMessage up{uint8_t(kControlChange | at / kPedals), uint8_t(kFirstPedal + at % kPedals),
                                  0};
            if (orphanedPedals_[at] && !play(up)) return false;
        }
        return true;
    }

  private:
    static constexpr unsigned kKeys = 128;
    static constexpr unsigned kFirstPedal = 64, kPedals = 4;  // sustain, portamento, sostenuto and soft
    static constexpr uint8_t kMostStrikes = 16;               // a drum pad may never send a note-off
    using Counts = std::array<std::array<uint8_t, kKeys>, kChannels>;

    static bool isPedal(const ShortMessage& message) {
        return (message[0] & 0xF0) == kControlChange && message[1] - kFirstPedal < kPedals;
    }

    static void count(const ShortMessage& message, Counts& counts) {
        const int kind = message[0] & 0xF0;
        uint8_t& strikes = counts[message[0] & 0x0F][message[1] & 0x7F];
        if (isNoteOn(message)) {
            if (strikes < kMostStrikes) ++strikes;
        } else if ((kind == kNoteOn || kind == kNoteOff) && strikes > 0) {
            --strikes;
        }
    }

    Counts heldByInput_{}, strikes_{};
    std::bitset<size_t{kChannels} * kPedals> pedalsDown_, orphanedPedals_;
};

}  // namespace agogic
