#define NOMINMAX
#include <winsock2.h>
// After winsock2.h, or it would bring in the older winsock.h.
#include <windows.h>

#include <filesystem>
#include <fstream>

#include "frames.hpp"
#include "system.hpp"

namespace agogic {
namespace {

constexpr long kConnectMicroseconds = 100'000;  // loopback answers at once, but Windows retries a closed port

ptrdiff_t moved(int result) { return result >= 0 ? result : (WSAGetLastError() == WSAEWOULDBLOCK ? 0 : -1); }

bool waitFor(SOCKET socket, bool writing, long microseconds) {
    fd_set one{1, {socket}};
    timeval patience{0, microseconds};
    return select(0, writing ? nullptr : &one, writing ? &one : nullptr, nullptr, &patience) == 1;
}

bool launch(std::wstring command) {
    STARTUPINFOW startup{};
    startup.cb = sizeof startup;
    PROCESS_INFORMATION process{};
    command += L" plugin serve --on-demand";
    if (!CreateProcessW(nullptr, command.data(), nullptr, nullptr, FALSE, CREATE_NO_WINDOW, nullptr, nullptr,
                        &startup, &process))
        return false;
    CloseHandle(process.hThread);
    CloseHandle(process.hProcess);
    return true;
}

}  // namespace

bool Socket::open() {
    // The same rule as `rendezvous_folder` in address.py. Only its user can read that folder.
    const wchar_t* parent = _wgetenv(L"LOCALAPPDATA");
    u_short port = 0;
    WSADATA library{};
    if (parent == nullptr ||
        !(std::ifstream(std::filesystem::path(parent) / "agogic" / "plugin" / "address") >> port >>
          password >> countersign) ||
        WSAStartup(MAKEWORD(2, 2), &library) != 0)
        return false;
    const SOCKET stream = WSASocketW(AF_INET, SOCK_STREAM, 0, nullptr, 0, WSA_FLAG_NO_HANDLE_INHERIT);
    handle = static_cast<intptr_t>(stream);
    if (!isOpen()) return WSACleanup(), false;
    u_long on = 1;
    ioctlsocket(stream, static_cast<long>(FIONBIO), &on);
    setsockopt(stream, IPPROTO_TCP, TCP_NODELAY, reinterpret_cast<const char*>(&on), sizeof on);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    connect(stream, reinterpret_cast<const sockaddr*>(&address), sizeof address);
    if (!waitFor(stream, true, kConnectMicroseconds)) close();
    return isOpen();
}

void Socket::close() {
    if (!isOpen()) return;
    closesocket(static_cast<SOCKET>(handle));
    WSACleanup();
    handle = -1;
}

void Socket::waitToReceive(int milliseconds) const {
    waitFor(static_cast<SOCKET>(handle), false, 1000L * milliseconds);
}

ptrdiff_t Socket::send(const uint8_t* bytes, size_t size) const {
    return moved(
        ::send(static_cast<SOCKET>(handle), reinterpret_cast<const char*>(bytes), static_cast<int>(size), 0));
}

ptrdiff_t Socket::receive(uint8_t* bytes, size_t size) const {
    const int result =
        recv(static_cast<SOCKET>(handle), reinterpret_cast<char*>(bytes), static_cast<int>(size), 0);
    return result == 0 ? -1 : moved(result);
}

bool launchDaemon() {
    return launch(L'"' + std::filesystem::u8path(kPython).wstring() + L"\" -P -m agogic") ||
           launch(L"agogic");
}

std::string hostProgram() {
    std::array<char, MAX_PATH> path{};
    return {path.data(), GetModuleFileNameA(nullptr, path.data(), MAX_PATH)};
}

}  // namespace agogic
