// libFuzzer's way into the shim: any bytes as the daemon's stream, through the parser and the audio thread.
#include <sanitizer/allocator_interface.h>

#include <cstdlib>

#include "relay.hpp"

using namespace agogic;

namespace {

constexpr uint32_t kBlock = 256;

thread_local bool isInBlock = false;
[[maybe_unused]] const int kAllocationForbidden = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void*, size_t) {
        if (isInBlock) std::abort();
    },
    [](const volatile void*) {
        if (isInBlock) std::abort();
    });

struct Absent : Mailbox {
    bool waitForNews(Time /*since*/) override { return false; }
};

struct Host : Output {
    uint32_t lastOffset = 0, room = 0;

    bool write(uint32_t offset, const uint8_t* bytes, uint32_t size) override {
        if (offset < lastOffset || offset >= kBlock || size == 0) std::abort();
        lastOffset = offset;
        const volatile uint8_t touched = bytes[0] ^ bytes[size - 1];
        (void)touched;
        return room > 0 && room-- > 0;
    }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    static Absent mailbox;  // its queues are large, and slow to make under the sanitizer
    for (Header header{}; mailbox.fromDaemon.peek(header);) mailbox.fromDaemon.pop(header);
    Relay relay(mailbox);
    FrameParser parser;
    Host host;
    relay.restart(1000);
    for (size_t at = 0; at < size;) {
        const uint8_t choice = bytes[at++];  // how the stream is cut, and what the host does meanwhile
        const size_t count = std::min<size_t>(size - at, 1 + choice % 64);
        parser.feed(bytes + at, count);
        Header header{};
        for (const uint8_t* body = nullptr; parser.peek(header, body) == FrameParser::Result::Whole;) {
            mailbox.fromDaemon.push(header, body);
            parser.pop(header);
        }
        isInBlock = true;
        if (choice == 0xFF) relay.restart(1000);
        host.lastOffset = 0;
        host.room = (choice & 0x40) != 0 ? 1 : 1000;
        relay.begin(kBlock, (choice & 0x80) != 0, host);
        relay.message(choice, bytes + at, static_cast<uint32_t>(std::min<size_t>(count, 3)));
        relay.finish();
        isInBlock = false;
        while (mailbox.toDaemon.peek(header)) mailbox.toDaemon.pop(header);
        at += count;
    }
    return 0;
}
