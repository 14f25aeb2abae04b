// VST3 carries notes as events, and controllers as changes of hidden parameters.
#include "effect.hpp"

struct v3_process_data;
namespace agogic {
static void process(void* effect, const v3_process_data& data);
}

#include "DistrhoPluginMain.cpp"  // NOLINT(bugprone-suspicious-include): it is meant to be

namespace agogic {
namespace {

// VST3 numbers these after the 128 controllers.
constexpr uint8_t kPressureNumber = 128, kBendNumber = 129, kProgramNumber = 130, kNumbers = 131;
constexpr int kWidestBend = 16383;
constexpr size_t kMostInBlock = 16384;

struct Arrival {
    int32_t offset;
    uint32_t order, size;
    ShortMessage start;
    const uint8_t* sysEx;
};

class Vst3Effect final : public Effect, Output {
  public:
    Vst3Effect() { arrivals_.reserve(kMostInBlock); }

    void process(const v3_process_data& data) {
        output_ = data.output_events;
        relay().begin(static_cast<uint32_t>(data.nframes), data.process_mode == V3_OFFLINE, *this);
        relay().position(0, data.ctx != nullptr ? positionOf(*data.ctx) : Position{});
        // Their order at one instant is lost. Controllers go first, as a bank, program or reset must.
        if (data.input_params != nullptr) readControllers(data.input_params);
        if (data.input_events != nullptr) readEvents(data.input_events);
        passOn();
        relay().finish();
    }

  private:
    static Position positionOf(const v3_process_context& host) {
        constexpr uint32_t kNeeded = V3_PROCESS_CTX_PROJECT_TIME_VALID | V3_PROCESS_CTX_TEMPO_VALID;
        const auto has = [&](uint32_t flags) { return (host.state & flags) == flags; };
        if (!has(kNeeded)) return {};
        const bool hasMeter = has(V3_PROCESS_CTX_TIME_SIG_VALID);
        const bool loops = has(V3_PROCESS_CTX_CYCLE_VALID | V3_PROCESS_CTX_CYCLE_ACTIVE);
        return {host.project_time_quarters,
                host.bpm,
                has(V3_PROCESS_CTX_BAR_POSITION_VALID) ? host.bar_position_quarters : 0,
                hasMeter ? host.time_sig_numerator : 4.0,
                hasMeter ? host.time_sig_denom : 4.0,
                has(V3_PROCESS_CTX_PLAYING) ? 1.0 : 0.0,
                loops ? host.cycle_start_quarters : 0,
                loops ? host.cycle_end_quarters : 0};
    }

    void readControllers(v3_param_changes** changes) {
        for (int32_t index = 0, count = v3_cpp_obj(changes)->get_param_count(changes); index < count;
             ++index) {
            v3_param_value_queue** queue = v3_cpp_obj(changes)->get_param_data(changes, index);
            if (queue == nullptr) continue;
            const uint32_t id = v3_cpp_obj(queue)->get_param_id(queue) - kVst3InternalParameterMidiCC_start;
            const int channel = static_cast<int>(id / kNumbers), number = static_cast<int>(id % kNumbers);
            const int32_t points = id < kChannels * kNumbers ? v3_cpp_obj(queue)->get_point_count(queue) : 0;
            for (int32_t point = 0, offset = 0; point < points; ++point) {
                double share = 0;
                if (v3_cpp_obj(queue)->get_point(queue, point, &offset, &share) != V3_OK) break;
                const int bend = static_cast<int>(std::lround(kWidestBend * std::clamp(share, 0.0, 1.0)));
                switch (number) {
                    case kPressureNumber: add(offset, kChannelPressure, channel, sevenBits(share)); break;
                    case kProgramNumber: add(offset, kProgramChange, channel, sevenBits(share)); break;
                    case kBendNumber: add(offset, kPitchBend, channel, bend, bend >> 7); break;
                    default: add(offset, kControlChange, channel, number, sevenBits(share));
                }
            }
        }
    }

    void readEvents(v3_event_list** events) {
        for (uint32_t index = 0, count = v3_cpp_obj(events)->get_event_count(events); index < count;
             ++index) {
            v3_event event{};
            if (v3_cpp_obj(events)->get_event(events, static_cast<int32_t>(index), &event) != V3_OK) continue;
            const int32_t offset = event.sample_offset;
            if (const auto& on = event.note_on; event.type == V3_EVENT_NOTE_ON) {
                const int velocity = std::max<int>(sevenBits(on.velocity), on.velocity > 0 ? 1 : 0);
                add(offset, kNoteOn, on.channel, on.pitch, velocity);
            } else if (const auto& off = event.note_off; event.type == V3_EVENT_NOTE_OFF) {
                add(offset, kNoteOff, off.channel, off.pitch, sevenBits(off.velocity));
            } else if (const auto& key = event.poly_pressure; event.type == V3_EVENT_POLY_PRESSURE) {
                add(offset, kKeyPressure, key.channel, key.pitch, sevenBits(key.pressure));
            } else if (event.type == V3_EVENT_DATA && event.data.bytes != nullptr) {
                add({offset, 0, event.data.size, {}, event.data.bytes});
            } else if (const auto& old = event.midi_cc_out; event.type == V3_EVENT_LEGACY_MIDI_CC_OUT) {
                switch (old.cc_number) {  // as a host may pass them on from the plug-in before us
                    case kPressureNumber: add(offset, kChannelPressure, old.channel, old.value); break;
                    case kProgramNumber: add(offset, kProgramChange, old.channel, old.value); break;
                    case kBendNumber: add(offset, kPitchBend, old.channel, old.value, old.value2); break;
                    default:
                        if (old.cc_number < kPressureNumber)
                            add(offset, kControlChange, old.channel, old.cc_number, old.value);
                }
            }
        }
    }

    void add(int32_t offset, int kind, int channel, int first, int second = 0) {
        const ShortMessage start{uint8_t(kind | (channel & 0x0F)), uint8_t(first & 0x7F),
                                 uint8_t(second & 0x7F)};
        add({offset, 0, kind == kProgramChange || kind == kChannelPressure ? 2U : 3U, start, nullptr});
    }

    void add(Arrival arrival) {
        if (arrivals_.size() == kMostInBlock) passOn();
        arrival.order = static_cast<uint32_t>(arrivals_.size());
        arrivals_.push_back(arrival);
    }

    void passOn() {
        std::sort(arrivals_.begin(), arrivals_.end(), [](const Arrival& one, const Arrival& other) {
            return std::pair(one.offset, one.order) < std::pair(other.offset, other.order);
        });
        for (const Arrival& each : arrivals_)
            relay().message(static_cast<uint32_t>(std::max(each.offset, 0)),
                            each.sysEx != nullptr ? each.sysEx : each.start.data(), each.size);
        arrivals_.clear();
    }

    bool write(uint32_t offset, const uint8_t* bytes, uint32_t size) override {
        v3_event event{};
        event.sample_offset = static_cast<int32_t>(offset);
        const auto channel = static_cast<int8_t>(bytes[0] & 0x0F);
        const auto first = static_cast<int8_t>(size > 1 ? bytes[1] : 0),
                   second = static_cast<int8_t>(size > 2 ? bytes[2] : 0);
        const float share = static_cast<float>(second) / 127;
        event.type = V3_EVENT_LEGACY_MIDI_CC_OUT;
        switch (bytes[0] & 0xF0) {
            case kNoteOn:
                event.type = V3_EVENT_NOTE_ON;
                event.note_on = {channel, first, 0, share, 0, -1};
                break;
            case kNoteOff:
                event.type = V3_EVENT_NOTE_OFF;
                event.note_off = {channel, first, share, -1, 0};
                break;
            case kKeyPressure:
                event.type = V3_EVENT_POLY_PRESSURE;
                event.poly_pressure = {channel, first, share, -1};
                break;
            case kControlChange: event.midi_cc_out = {static_cast<uint8_t>(first), channel, second, 0}; break;
            case kProgramChange: event.midi_cc_out = {kProgramNumber, channel, first, 0}; break;
            case kChannelPressure: event.midi_cc_out = {kPressureNumber, channel, first, 0}; break;
            case kPitchBend: event.midi_cc_out = {kBendNumber, channel, first, second}; break;
            default: event.type = V3_EVENT_DATA, event.data = {size, 0, bytes};
        }
        return output_ == nullptr || v3_cpp_obj(output_)->add_event(output_, &event) == V3_OK;
    }

    std::vector<Arrival> arrivals_;
    v3_event_list** output_ = nullptr;
};

}  // namespace

static void process(void* effect, const v3_process_data& data) {
    static_cast<Vst3Effect*>(static_cast<DISTRHO::Plugin*>(effect))->process(data);
}

}  // namespace agogic

DISTRHO::Plugin* DISTRHO::createPlugin() { return new agogic::Vst3Effect; }
