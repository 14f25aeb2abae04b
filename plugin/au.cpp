// AU, through DPF's own MIDI and transport. DPF does not say when an AU renders offline.
#include "DistrhoPluginMain.cpp"  // NOLINT(bugprone-suspicious-include): it is meant to be
#include "effect.hpp"

namespace agogic {

class AuEffect final : public Effect {
    void run(const float** /*inputs*/, float** /*outputs*/, uint32_t samples,
             const DISTRHO::MidiEvent* events, uint32_t count) override {
        ToolkitOutput output(*this);
        relay().begin(samples, false, output);
        relay().position(0, positionOf(getTimePosition()));
        for (const auto* event = events; event != events + count; ++event)
            relay().message(event->frame, event->size > event->kDataSize ? event->dataExt : event->data,
                            event->size);
        relay().finish();
    }

    // Whatever its names say, DPF passes on the AU host's count of quarters, in groups of the numerator.
    static Position positionOf(const DISTRHO::TimePosition& host) {
        const auto& at = host.bbt;
        if (!at.valid) return {};
        const double quarters = (at.bar - 1.0) * at.beatsPerBar + at.beat - 1 + at.tick / at.ticksPerBeat;
        return {quarters, at.beatsPerMinute, 0, at.beatsPerBar, at.beatType, host.playing ? 1.0 : 0.0, 0, 0};
    }
};

}  // namespace agogic

DISTRHO::Plugin* DISTRHO::createPlugin() { return new agogic::AuEffect; }
