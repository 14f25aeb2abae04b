#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "frames.hpp"
#include "system.hpp"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

namespace agogic {
namespace {

// The same rule as `rendezvous_folder` in address.py.
std::string rendezvousFolder() {
    std::string parent = "/tmp";
    for (const char* variable : {"TMPDIR", "XDG_RUNTIME_DIR"}) {
        const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): it has no safer form
        if (value != nullptr && value[0] == '/' && std::strlen(value) <= kLongestParentFolder) parent = value;
    }
    return parent + "/agogic-" + std::to_string(geteuid());
}

bool isOursAlone(const std::string& folder) {
    struct stat facts {};
    return lstat(folder.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
           (facts.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

ptrdiff_t moved(ssize_t result) {
    return result >= 0 ? result : (errno == EAGAIN || errno == EINTR ? 0 : -1);
}

}  // namespace

bool Socket::open() {
    const std::string folder = rendezvousFolder();
    if (!isOursAlone(folder)) return false;
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    (folder + "/socket").copy(address.sun_path, sizeof address.sun_path - 1);
    const int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
    handle = descriptor;
    if (!isOpen()) return false;
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
#ifdef SO_NOSIGPIPE
    const int on = 1;
    setsockopt(descriptor, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
    if (connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) close();
    return isOpen();
}

void Socket::close() {
    if (isOpen()) ::close(static_cast<int>(handle));
    handle = -1;
}

void Socket::waitToReceive(int milliseconds) const {
    pollfd wanted{static_cast<int>(handle), POLLIN, 0};
    poll(&wanted, 1, milliseconds);
}

ptrdiff_t Socket::send(const uint8_t* bytes, size_t size) const {
    return moved(::send(static_cast<int>(handle), bytes, size, MSG_NOSIGNAL));
}

ptrdiff_t Socket::receive(uint8_t* bytes, size_t size) const {
    const ssize_t result = recv(static_cast<int>(handle), bytes, size, 0);
    return result == 0 ? -1 : moved(result);
}

bool launchDaemon() {
    // The shell leaves at once, so the host is left no child. Hosts set these variables for their own
    // libraries.
    std::string script = R"(unset LD_LIBRARY_PATH LD_PRELOAD PYTHONHOME
if [ -x "$1" ]; then set -- "$1" -P -m agogic; elif command -v agogic; then set -- agogic; else exit 1; fi
"$@" plugin serve --on-demand &)";
    std::string shell = "/bin/sh", option = "-c", python = kPython;
    script = "exec </dev/null >/dev/null 2>&1\n" + script;
    const std::array<char*, 6> arguments{shell.data(), option.data(), script.data(), shell.data(),
                                         python.data()};
    posix_spawnattr_t attributes{};
    sigset_t none{};
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    const int error = posix_spawn(&child, shell.c_str(), nullptr, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    int status = 0;  // and it stays so if the host has reaped the shell first
    while (error == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    return error == 0 && status == 0;
}

std::string hostProgram() {
#ifdef __APPLE__
    return getprogname();
#else
    std::array<char, 1024> path{};
    return readlink("/proc/self/exe", path.data(), path.size() - 1) > 0 ? path.data() : "";
#endif
}

}  // namespace agogic
