// How DPF is to present the plug-in. Saved projects find it by these names, so they never change.
#pragma once

#define DISTRHO_PLUGIN_BRAND "agogic"
#define DISTRHO_PLUGIN_NAME "agogic"
#define DISTRHO_PLUGIN_URI "urn:agogic:performer"
#define DISTRHO_PLUGIN_CLAP_ID "agogic.performer"
#define DISTRHO_PLUGIN_BRAND_ID Agog
#define DISTRHO_PLUGIN_UNIQUE_ID agPf

#define DISTRHO_PLUGIN_AU_TYPE aumi
#define DISTRHO_PLUGIN_CLAP_FEATURES "note-effect", "utility"
#define DISTRHO_PLUGIN_LV2_CATEGORY "lv2:MIDIPlugin"
#define DISTRHO_PLUGIN_VST3_CATEGORIES "Instrument|Tools"  // several hosts take MIDI only from an instrument

// The outputs are silent. Without them Live refuses the plug-in, and Ardour gives it no pre-roll.
#define DISTRHO_PLUGIN_NUM_INPUTS 0
#ifdef DISTRHO_PLUGIN_TARGET_AU
#define DISTRHO_PLUGIN_NUM_OUTPUTS 0
#else
#define DISTRHO_PLUGIN_NUM_OUTPUTS 2
#endif
#define DISTRHO_PLUGIN_IS_RT_SAFE 1
#define DISTRHO_PLUGIN_MINIMUM_BUFFER_SIZE 131072
#define DISTRHO_PLUGIN_WANT_LATENCY 1
#define DISTRHO_PLUGIN_WANT_MIDI_INPUT 1
#define DISTRHO_PLUGIN_WANT_MIDI_OUTPUT 1
#define DISTRHO_PLUGIN_WANT_TIMEPOS 1
