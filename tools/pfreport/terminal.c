#include "terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

constexpr int NARROWEST = 20;

static const char *variable(const char *name)
{
    return getenv(name) ?: "";
}

static size_t screen_width(int descriptor)
{
    long columns = strtol(variable("COLUMNS"), nullptr, 10);
    struct winsize size;
    if (columns <= 0 && ioctl(descriptor, TIOCGWINSZ, &size) == 0)
        columns = size.ws_col;
    return columns <= 0 ? SIZE_MAX : columns < NARROWEST ? NARROWEST : (size_t)columns;
}

struct terminal terminal_detect(int descriptor)
{
    struct terminal terminal = {.is_screen = isatty(descriptor), .width = screen_width(descriptor)};
    terminal.has_colour = terminal.is_screen && !*variable("NO_COLOR") && strcmp(variable("TERM"), "dumb") != 0;
    terminal.has_unicode = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    if (!terminal.has_unicode)
        setlocale(LC_CTYPE, "C.UTF-8"); /* names are UTF-8 in any locale */
    return terminal;
}

void start_style(struct buffer *out, const struct terminal *terminal, enum style style)
{
    static const char *const codes[] = {[PLAIN] = "",         [BOLD] = "\033[1m",   [FAINT] = "\033[2m",
                                        [RED] = "\033[1;31m", [GREEN] = "\033[32m", [YELLOW] = "\033[33m",
                                        [CYAN] = "\033[36m"};
    if (terminal->has_colour)
        put_string(out, codes[style]);
}

void end_style(struct buffer *out, const struct terminal *terminal, enum style style)
{
    if (terminal->has_colour && style != PLAIN)
        put_string(out, "\033[0m");
}

/* Takes the characters that fit in `limit` columns off the front of `text`, and gives their width. */
static size_t take_columns(struct pf_bytes *text, size_t limit)
{
    size_t taken = 0;
    while (text->size) {
        size_t length = 1, width = 1;
        if (unlikely(*text->data >= 0x80)) {
            while (length < text->size && (text->data[length] & 0xc0) == 0x80)
                length++;
            wchar_t character;
            if (mbrtowc(&character, (const char *)text->data, length, &(mbstate_t){}) == length &&
                wcwidth(character) >= 0)
                width = (size_t)wcwidth(character);
        }
        if (width > limit - taken)
            break;
        taken += width;
        *text = (struct pf_bytes){text->data + length, text->size - length};
    }
    return taken;
}

size_t display_width(struct pf_bytes text)
{
    uint8_t all = 0;
    for (size_t i = 0; i < text.size; i++)
        all |= text.data[i];
    return all < 0x80 ? text.size : take_columns(&text, SIZE_MAX);
}

size_t put_shortened(struct buffer *out, const struct terminal *terminal, struct pf_bytes text, size_t width,
                     size_t tail)
{
    size_t whole = display_width(text);
    if (whole <= width) {
        put_bytes(out, text.data, text.size);
        return whole;
    }
    const char *mark = terminal->has_unicode ? "…" : "..";
    size_t mark_width = terminal->has_unicode ? 1 : 2;
    if (width < mark_width)
        return 0;
    size_t room = width - mark_width;
    struct pf_bytes rest = text;
    size_t head = take_columns(&rest, tail < room ? room - tail : 0);
    put_bytes(out, text.data, text.size - rest.size);
    put_string(out, mark);

    size_t left = whole - head;
    if (!tail)
        return head + mark_width;
    while (left > room - head) /* a wide character may straddle the cut */
        left -= take_columns(&rest, left - (room - head) < 2 ? 2 : left - (room - head));
    put_bytes(out, rest.data, rest.size);
    return head + mark_width + left;
}

void put_wrapped(struct buffer *out, const struct terminal *terminal, struct pf_bytes text, size_t indent,
                 enum style style)
{
    while (text.size) {
        struct pf_bytes rest = text;
        take_columns(&rest, terminal->width - indent);
        size_t length = text.size - rest.size;
        const uint8_t *space = rest.size ? memrchr(text.data, ' ', length + 1) : nullptr;
        if (space)
            length = (size_t)(space - text.data);
        put_repeated(out, ' ', indent);
        start_style(out, terminal, style);
        put_bytes(out, text.data, length);
        end_style(out, terminal, style);
        put_char(out, '\n');
        length += space != nullptr;
        text = (struct pf_bytes){text.data + length, text.size - length};
    }
}
