// CLAP carries MIDI as it is. Some hosts send their own kind of note even so.
#include "effect.hpp"

struct clap_plugin;
struct clap_process;
namespace agogic {
static void process(void* effect, const clap_process& block);
static void extend(clap_plugin& plugin);
}  // namespace agogic

#include "DistrhoPluginMain.cpp"  // NOLINT(bugprone-suspicious-include): it is meant to be

namespace agogic {
namespace {

class ClapEffect final : public Effect, Output {
  public:
    std::atomic<bool> offline{false};

    void process(const clap_process& block) {
        output_ = block.out_events;
        relay().begin(block.frames_count, offline, *this);
        relay().position(0, block.transport != nullptr ? positionOf(*block.transport) : Position{});
        const clap_input_events* events = block.in_events;
        for (uint32_t index = 0, count = events != nullptr ? events->size(events) : 0; index < count;
             ++index) {
            const clap_event_header* event = events->get(events, index);
            if (event->space_id == CLAP_CORE_EVENT_SPACE_ID) read(*event);
        }
        relay().finish();
    }

  private:
    static Position positionOf(const clap_event_transport& host) {
        const auto has = [&](uint32_t flags) { return (host.flags & flags) == flags; };
        const auto quarters = [](clap_beattime time) {
            return static_cast<double>(time) / CLAP_BEATTIME_FACTOR;
        };
        if (!has(CLAP_TRANSPORT_HAS_BEATS_TIMELINE | CLAP_TRANSPORT_HAS_TEMPO)) return {};
        const bool hasMeter = has(CLAP_TRANSPORT_HAS_TIME_SIGNATURE),
                   loops = has(CLAP_TRANSPORT_IS_LOOP_ACTIVE);
        return {quarters(host.song_pos_beats),
                host.tempo,
                quarters(host.bar_start),
                hasMeter ? host.tsig_num : 4.0,
                hasMeter ? host.tsig_denom : 4.0,
                has(CLAP_TRANSPORT_IS_PLAYING) ? 1.0 : 0.0,
                loops ? quarters(host.loop_start_beats) : 0,
                loops ? quarters(host.loop_end_beats) : 0};
    }

    static uint32_t sizeOf(uint8_t status) {
        const int kind = status < kSysEx ? status & 0xF0 : status;
        if (kind == kProgramChange || kind == kChannelPressure || kind == 0xF1 || kind == 0xF3) return 2;
        return kind < kSysEx || kind == 0xF2 ? 3
                                             : 1;  // F1 to F3 are time code, song position and song select
    }

    void read(const clap_event_header& event) {
        if (event.type == CLAP_EVENT_MIDI) {
            const auto& midi = reinterpret_cast<const clap_event_midi&>(event);
            relay().message(event.time, midi.data, sizeOf(midi.data[0]));
        } else if (event.type == CLAP_EVENT_MIDI_SYSEX) {
            const auto& sysEx = reinterpret_cast<const clap_event_midi_sysex&>(event);
            relay().message(event.time, sysEx.buffer, sysEx.size);
        } else if (event.type == CLAP_EVENT_TRANSPORT) {
            relay().position(event.time, positionOf(reinterpret_cast<const clap_event_transport&>(event)));
        } else if (event.type <= CLAP_EVENT_NOTE_CHOKE) {
            readNote(reinterpret_cast<const clap_event_note&>(event));
        }
    }

    void readNote(const clap_event_note& note) {
        const bool isOn = note.header.type == CLAP_EVENT_NOTE_ON;
        const uint8_t velocity = std::max<uint8_t>(sevenBits(note.velocity), isOn ? 1 : 0);
        for (int channel = 0; channel < kChannels; ++channel) {
            if (channel != note.channel && (isOn || note.channel != -1)) continue;  // -1 stands for all
            ShortMessage bytes{uint8_t((isOn ? kNoteOn : kNoteOff) | channel), uint8_t(note.key & 0x7F),
                               velocity};
            if (note.key == -1) bytes = {uint8_t(kControlChange | channel), kAllNotesOff, 0};
            relay().message(note.header.time, bytes.data(), bytes.size());
        }
    }

    bool write(uint32_t offset, const uint8_t* bytes, uint32_t size) override {
        if (output_ == nullptr) return true;
        if (size > 3 || bytes[0] == kSysEx) {
            const clap_event_midi_sysex sysEx{
                {sizeof sysEx, offset, 0, CLAP_EVENT_MIDI_SYSEX, 0}, 0, bytes, size};
            return output_->try_push(output_, &sysEx.header);
        }
        clap_event_midi midi{{sizeof midi, offset, 0, CLAP_EVENT_MIDI, 0}, 0, {}};
        std::copy_n(bytes, size, midi.data);
        return output_->try_push(output_, &midi.header);
    }

    const clap_output_events* output_ = nullptr;
};

ClapEffect& effectAt(void* effect) {
    return *static_cast<ClapEffect*>(static_cast<DISTRHO::Plugin*>(effect));
}
ClapEffect& effectOf(const clap_plugin* plugin) {
    return effectAt(static_cast<PluginCLAP*>(plugin->plugin_data)->effect());
}

// The extension "clap.render", which DPF leaves out.
constexpr struct {
    bool (*needsRealTime)(const clap_plugin*) = [](const clap_plugin*) { return false; };
    bool (*setMode)(const clap_plugin*, int32_t) = [](const clap_plugin* plugin, int32_t isOffline) {
        effectOf(plugin).offline = isOffline != 0;
        return true;
    };
} kRender;

}  // namespace

static void process(void* effect, const clap_process& block) { effectAt(effect).process(block); }

static void extend(clap_plugin& plugin) {
    plugin.reset = [](const clap_plugin* self) { effectOf(self).activate(); };
    plugin.get_extension = [](const clap_plugin* self, const char* id) -> const void* {
        return std::strcmp(id, "clap.render") == 0 ? &kRender : clap_plugin_get_extension(self, id);
    };
}

}  // namespace agogic

DISTRHO::Plugin* DISTRHO::createPlugin() { return new agogic::ClapEffect; }
