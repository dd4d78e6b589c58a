# Lets charts show Japanese, Chinese and Korean, whichever font or style a cell chooses.
def _add_fallback_fonts() -> None:
    import importlib.util
    import pathlib

    from matplotlib import font_manager

    fonts = font_manager.fontManager
    package = importlib.util.find_spec("matplotlib_fontja")
    if package and package.origin:
        for file in pathlib.Path(package.origin).parent.rglob("*.ttf"):
            fonts.addfont(file)
    known = {font.name for font in fonts.ttflist}
    wanted = ["IPAexGothic", "Noto Sans CJK JP", "Hiragino Sans", "Arial Unicode MS", "Yu Gothic", "Malgun Gothic"]
    extra = [fonts.findfont(font_manager.FontProperties(family=[name])) for name in wanted if name in known]
    # rcParams would not do: seaborn's themes and matplotlib's styles reset them.
    if find := getattr(fonts, "_find_fonts_by_props", None):
        vars(fonts)["_find_fonts_by_props"] = lambda *args, **options: [*find(*args, **options), *extra]


_add_fallback_fonts()
