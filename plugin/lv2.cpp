// LV2 carries MIDI as it is, states the position only when it changes, and has a port for "offline".
#include "effect.hpp"
#include "src/lv2/atom-util.h"
#include "src/lv2/midi.h"
#include "src/lv2/time.h"
#include "src/lv2/urid.h"

namespace agogic {

class Lv2Effect final : public Effect {
  public:
    Lv2Effect() : Effect(1) {}
    bool offline = false;

  private:
    void initParameter(uint32_t index, DISTRHO::Parameter& parameter) override {
        if (index < kCount) return Effect::initParameter(index, parameter);
        parameter.symbol = "freewheel";  // build.py gives it its designation
        parameter.name = "Freewheel";
        parameter.hints = DISTRHO::kParameterIsBoolean;
    }

    void setParameterValue(uint32_t index, float value) override {
        if (index < kCount) return Effect::setParameterValue(index, value);
        offline = value > 0;
    }
};

class Lv2Reader {
  public:
    explicit Lv2Reader(const LV2_URID_Map* map) : map_(map) {}

    void process(void* instance, const LV2_Atom_Sequence* events, uint32_t samples) const {
        auto& effect = *static_cast<Lv2Effect*>(static_cast<DISTRHO::Plugin*>(instance));
        ToolkitOutput output(effect);
        effect.relay().begin(samples, effect.offline, output);
        LV2_ATOM_SEQUENCE_FOREACH(events, event) {
            const auto offset = static_cast<uint32_t>(event->time.frames);
            const auto* object = reinterpret_cast<const LV2_Atom_Object*>(&event->body);
            if (event->body.type == midi_)
                effect.relay().message(offset, reinterpret_cast<const uint8_t*>(event + 1), event->body.size);
            else if ((event->body.type == object_ || event->body.type == blank_) &&
                     object->body.otype == position_)
                effect.relay().position(offset, positionOf(object));
        }
        effect.relay().finish();
    }

  private:
    LV2_URID named(const char* uri) const { return map_->map(map_->handle, uri); }

    double number(const LV2_Atom_Object* object, LV2_URID key, double otherwise) const {
        const LV2_Atom* atom = nullptr;
        lv2_atom_object_get(object, key, &atom, 0);
        if (atom == nullptr) return otherwise;
        const LV2_URID type = atom->type;
        if (type == double_) return reinterpret_cast<const LV2_Atom_Double*>(atom)->body;
        if (type == float_) return reinterpret_cast<const LV2_Atom_Float*>(atom)->body;
        if (type == long_) return static_cast<double>(reinterpret_cast<const LV2_Atom_Long*>(atom)->body);
        return type == int_ ? reinterpret_cast<const LV2_Atom_Int*>(atom)->body : otherwise;
    }

    Position positionOf(const LV2_Atom_Object* host) const {
        const double beats = number(host, beatsPerBar_, 4), unit = number(host, beatUnit_, 4),
                     speed = number(host, speed_, 0);
        const double inBar = number(host, barBeat_, 0);
        const double beat = number(host, beat_, number(host, bar_, 0) * beats + inBar);
        const double tempo = number(host, tempo_, 0) * (speed > 0 ? speed : 1);
        return {beat * 4 / unit,
                tempo * 4 / unit,
                (beat - inBar) * 4 / unit,
                beats,
                unit,
                speed > 0 ? 1.0 : 0.0,
                0,
                0};
    }

    const LV2_URID_Map* map_;
    const LV2_URID midi_ = named(LV2_MIDI__MidiEvent), object_ = named(LV2_ATOM__Object),
                   blank_ = named(LV2_ATOM__Blank), double_ = named(LV2_ATOM__Double),
                   float_ = named(LV2_ATOM__Float), long_ = named(LV2_ATOM__Long),
                   int_ = named(LV2_ATOM__Int), position_ = named(LV2_TIME__Position),
                   bar_ = named(LV2_TIME__bar), beat_ = named(LV2_TIME__beat),
                   barBeat_ = named(LV2_TIME__barBeat), speed_ = named(LV2_TIME__speed),
                   beatUnit_ = named(LV2_TIME__beatUnit), beatsPerBar_ = named(LV2_TIME__beatsPerBar),
                   tempo_ = named(LV2_TIME__beatsPerMinute);
};

}  // namespace agogic

#include "DistrhoPluginMain.cpp"  // NOLINT(bugprone-suspicious-include): it is meant to be

DISTRHO::Plugin* DISTRHO::createPlugin() { return new agogic::Lv2Effect; }
