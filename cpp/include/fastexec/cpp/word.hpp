// Passing values through the `void *` of a C callback.
#ifndef FASTEXEC_CPP_WORD_HPP
#define FASTEXEC_CPP_WORD_HPP

#include <fastexec/block.h>

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace fx::detail {

// Whether a T may travel as a copy of its bytes.
template <class T>
inline constexpr bool is_bytes =
    std::is_trivially_copyable_v<T> &&std::is_trivially_move_constructible_v<T>;

// Whether it may do so in the pointer itself, and so needs no memory and no destructor.
template <class T> inline constexpr bool fits_word = is_bytes<T> && sizeof(T) <= sizeof(void *);

// Room for a T that arrives as bytes, and may have no default constructor.
template <class T> struct bytes_of {
    alignas(T) unsigned char data[sizeof(T)];

    T &value() noexcept {
        return *std::launder(reinterpret_cast<T *>(data));
    }
};

template <class T> void *to_word(const T &value) noexcept {
    void *word = nullptr;
    if constexpr (!std::is_empty_v<T>)
        std::memcpy(&word, std::addressof(value), sizeof(T));
    return word;
}

template <class T> T from_word(void *word) noexcept {
    bytes_of<T> bytes;
    std::memcpy(bytes.data, &word, sizeof(T));
    return std::move(bytes.value());
}

// A base that puts what does not fit a word in the library's blocks.
struct in_block {
    // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form below is its partner
    static void *operator new(size_t size) {
        if (void *block = fx_block_new(size))
            return block;
        throw std::bad_alloc();
    }

    static void operator delete(void *block, size_t size) noexcept {
        fx_block_free(block, size);
    }

    static void *operator new(size_t size, std::align_val_t alignment) {
        return ::operator new(size, alignment);
    }

    static void operator delete(void *block, std::align_val_t alignment) noexcept {
        ::operator delete(block, alignment);
    }
};

// Owns an object of the library's.
template <auto destroy> struct destroyer {
    template <class T> void operator()(T *object) const noexcept {
        destroy(object);
    }
};

template <class T, auto destroy> using owned = std::unique_ptr<T, destroyer<destroy>>;

} // namespace fx::detail

#endif
