// Channels of typed items.
#ifndef FASTEXEC_CPP_CHANNEL_HPP
#define FASTEXEC_CPP_CHANNEL_HPP

#include <fastexec/channel.h>
#include <fastexec/cpp/sync.hpp>

#include <optional>

namespace fx {

/// How a timed send or receive ended.
enum class channel_status {
    ok,
    timeout,
    closed
};

/// A bounded queue between any threads and fibers. The library copies bytes, so an item that is not
/// trivially copyable travels in a box. An interrupted wait throws fx::error.
template <class T>
class channel : public detail::pinned<fx_channel, fx_channel_create, fx_channel_destroy> {
    static_assert(std::is_object_v<T> && !std::is_const_v<T> && std::is_move_constructible_v<T>,
                  "a channel's items must be movable objects: not references, arrays or const");

  public:
    /// With a capacity of 0, each send waits for a receive.
    explicit channel(size_t capacity = 0)
        : pinned(detail::is_bytes<T> ? sizeof(T) : sizeof(void *), capacity) {
    }

    /// Destroys the items that are left.
    ~channel() {
        if constexpr (!detail::is_bytes<T>)
            for (boxed *left; fx_channel_receive(native(), &left, 0) == 0;)
                delete left;
    }

    /// False if the channel is closed. An item that is not sent stays the caller's.
    bool send(T &&item) {
        return send(std::move(item), forever) == channel_status::ok;
    }

    bool send(const T &item) {
        return send(item, forever) == channel_status::ok;
    }

    channel_status send(T &&item, timeout limit) {
        if constexpr (detail::is_bytes<T>) {
            return status(fx_channel_send(native(), std::addressof(item), limit.count()));
        } else {
            static_assert(std::is_move_assignable_v<T>,
                          "a send that fails gives its item back, so that must be assignable");
            std::unique_ptr<boxed> made(new boxed{{}, std::move(item)});
            int code = send_boxed(made, limit);
            if (code)
                item = std::move(made->item);
            return status(code);
        }
    }

    channel_status send(const T &item, timeout limit) {
        if constexpr (detail::is_bytes<T>) {
            return status(fx_channel_send(native(), std::addressof(item), limit.count()));
        } else {
            std::unique_ptr<boxed> made(new boxed{{}, item});
            return status(send_boxed(made, limit));
        }
    }

    /// The oldest item; or nothing, once the channel is closed and empty.
    std::optional<T> receive() {
        std::optional<T> item;
        receive_with(forever, [&](T &&arrived) { item.emplace(std::move(arrived)); });
        return item;
    }

    /// Leaves `item` alone unless one comes.
    channel_status receive(T &item, timeout limit) {
        return receive_with(limit, [&](T &&arrived) { item = std::move(arrived); });
    }

    /// Refuses every send from now on. Items already sent can still be received.
    void close() noexcept {
        fx_channel_close(native());
    }

  private:
    struct boxed : detail::in_block {
        T item;
    };

    static channel_status status(int code) {
        if (code == -EPIPE)
            return channel_status::closed;
        return detail::in_time(code) ? channel_status::ok : channel_status::timeout;
    }

    int send_boxed(std::unique_ptr<boxed> &made, timeout limit) noexcept {
        boxed *pointer = made.get();
        int code = fx_channel_send(native(), &pointer, limit.count());
        if (code == 0)
            static_cast<void>(made.release());
        return code;
    }

    template <class Take> channel_status receive_with(timeout limit, Take take) {
        detail::bytes_of<std::conditional_t<detail::is_bytes<T>, T, boxed *>> bytes;
        int code = fx_channel_receive(native(), bytes.data, limit.count());
        if (code)
            return status(code);
        if constexpr (detail::is_bytes<T>)
            take(std::move(bytes.value()));
        else
            take(std::move(std::unique_ptr<boxed>(bytes.value())->item));
        return channel_status::ok;
    }
};

} // namespace fx

#endif
