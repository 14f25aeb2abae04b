// The plug-in as DPF knows it: its names, parameters and latency. Each format's file includes this once.
//
// DPF's own MIDI and transport drop or bend what we must keep, so each format reads and writes the host's.
// toolkit.py lists the few lines by which DPF is made to call them.
#pragma once

#include <memory>

#include "DistrhoPlugin.hpp"
#include "DistrhoPluginUtils.hpp"
#include "link.hpp"
#include "relay.hpp"

namespace agogic {

class Effect : public DISTRHO::Plugin {
  public:
    // Hosts save automation by index, so the status comes first and later settings are added at the end.
    static constexpr uint32_t kStatusIndex = 0, kFirstSetting = 1,
                              kCount = kFirstSetting + kParameters.size();

    explicit Effect(uint32_t extraParameters = 0) : Plugin(kCount + extraParameters, 0, 0) {
        setLatency(Relay::latency(getSampleRate()));
        if (isDummyInstance()) return;  // which only describes the plug-in, and may be destroyed under a lock
        link_ = std::make_unique<Link>(DISTRHO::getPluginFormatName());
        relay_ = std::make_unique<Relay>(*link_);
    }

    Relay& relay() { return *relay_; }
    void activate() override { relay_->restart(getSampleRate()); }

  protected:
    const char* getLabel() const override { return DISTRHO_PLUGIN_NAME; }
    const char* getDescription() const override {
        return "Makes quantized MIDI sound played. Build " AGOGIC_FINGERPRINT;
    }
    const char* getMaker() const override { return DISTRHO_PLUGIN_BRAND; }
    const char* getLicense() const override { return "MIT"; }
    uint32_t getVersion() const override { return kVersion; }
    int64_t getUniqueId() const override { return d_cconst('a', 'g', 'P', 'f'); }
    void sampleRateChanged(double sampleRate) override { setLatency(Relay::latency(sampleRate)); }

    void initAudioPort(bool input, uint32_t index, DISTRHO::AudioPort& port) override {
        port.groupId = DISTRHO::kPortGroupStereo;
        Plugin::initAudioPort(input, index, port);
    }

    void initParameter(uint32_t index, DISTRHO::Parameter& parameter) override {
        const ParameterRow& row = index == kStatusIndex ? kStatusRow : kParameters[index - kFirstSetting];
        if (std::strcmp(row.symbol, "bypass") == 0)
            return parameter.initDesignation(DISTRHO::kParameterDesignationBypass);
        parameter.symbol = row.symbol;
        parameter.name = row.name;
        parameter.description = row.help;
        parameter.ranges = {row.initial, row.low, row.high};
        parameter.hints =
            index == kStatusIndex ? DISTRHO::kParameterIsOutput : DISTRHO::kParameterIsAutomatable;
        if (row.whole) parameter.hints |= DISTRHO::kParameterIsInteger;
        if (row.choices[0] == nullptr) return;
        auto& menu = parameter.enumValues;
        menu.count = static_cast<uint8_t>(row.high + 1);
        menu.restrictedMode = true;
        auto* entries = new DISTRHO::ParameterEnumerationValue[menu.count];  // DPF deletes them
        for (uint8_t choice = 0; choice < menu.count; ++choice) {
            entries[choice].value = choice;
            entries[choice].label = row.choices[choice];
        }
        menu.values = entries;
    }

    float getParameterValue(uint32_t index) const override {
        if (!relay_ || index >= kCount) return 0;
        return index == kStatusIndex ? static_cast<float>(relay_->status.load())
                                     : relay_->values[index - kFirstSetting].load();
    }

    void setParameterValue(uint32_t index, float value) override {
        if (relay_ && index != kStatusIndex && index < kCount) relay_->values[index - kFirstSetting] = value;
    }

    void run(const float** /*inputs*/, float** outputs, uint32_t samples,
             const DISTRHO::MidiEvent* /*events*/, uint32_t /*count*/) override {
        for (int channel = 0; channel < DISTRHO_PLUGIN_NUM_OUTPUTS; ++channel)
            if (outputs[channel] != nullptr) std::fill_n(outputs[channel], samples, 0.0F);
    }

  private:
    std::unique_ptr<Link> link_;
    std::unique_ptr<Relay> relay_;
};

// For the formats whose output DPF passes on whole.
struct ToolkitOutput final : Output {
    explicit ToolkitOutput(Effect& owner) : effect(owner) {}

    bool write(uint32_t offset, const uint8_t* bytes, uint32_t size) override {
        DISTRHO::MidiEvent event{offset, size, {}, bytes};
        if (size <= DISTRHO::MidiEvent::kDataSize) std::copy_n(bytes, size, event.data);
        return effect.writeMidiEvent(event);
    }

    Effect& effect;
};

// VST3 and CLAP give a 7-bit value as a share of its range.
inline uint8_t sevenBits(double share) {
    return static_cast<uint8_t>(std::lround(127 * std::clamp(share, 0.0, 1.0)));
}

}  // namespace agogic
