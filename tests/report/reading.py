"""Helpers for looking at a page."""

FLAGGED = "#rows tbody tr.flagged"


def column(page, name, rows=FLAGGED):
    place = page.locator("#rows th").all_text_contents().index(name) + 1
    return page.locator(f"{rows} td:nth-child({place})").all_text_contents()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
