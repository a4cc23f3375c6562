"""Moves that several walks through the pages share."""


def section(page, name):
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=name).click()
