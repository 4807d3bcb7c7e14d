"""Praat's backslash trigraphs, such as `\\sw` for ə.

The table is what Praat's `backslashTrigraphsToUnicode$` gives, without the Hebrew letters.
"""

import re

_TABLE = """
    !d¡ '1ˈ '2ˌ '^́ 'a' 'p′ +-± +v̟ --– ->→ -^̄ -m− -v̠ ..⋯ .3∴ .c· .fˑ /d∕ 0^̊ 0v̥ 3v̹
    9-ʢ 9eʕ :-÷ :^̈ :fː :v̤ <-← <<« <=⇐ <>↔ <_≤ =/≠ =3≡ =>⇒ =~≅ >>» >_≥ ?-ʡ ?d¿ ?gʔ A"Ä
    A'Á A;Ą A^Â A`À AeÆ AlΑ AoÅ At∀ A~Ã BeΒ C'Ć C,Ç C<Č CiΧ D-Đ D<Ď DeΔ Dv̻ E"Ë E'É E;Ę
    E<Ě E^Ê E`È EpΕ Er∃ EtΗ FIﬁ FLﬂ FiΦ G<Ǧ G^ʛ GaΓ I"Ï I'Í I^Î I`Ì IoΙ KaΚ L/Ł LaΛ Lp£
    MuΜ N'Ń N<Ň N^̆ NuΝ Nv̪ N~Ñ O"Ö O'Ó O.ʘ O/Ø O:Ő O^Ô O`Ò Oeɶ OmΩ OnΟ O|∅ O~Õ PiΠ PsΨ
    R<Ř RoΡ S'Ś S<Š SS§ SiΣ T(̘ T)̙ T<Ť TM™ T^̝ TaΤ TeΘ ThÞ Tt⊥ Tv̞ U"Ü U'Ú U:Ű U^Û U`Ù
    UoŮ UpΥ Uv̺ Vr√ XiΞ Y"Ÿ Y'Ý Y=¥ Z!Ż Z'Ź Z<Ž ZeΖ [f[ ]f] ^#⇑ ^9ˁ ^?ˀ ^Gᶭ ^Hʱ ^Mᵚ ^Nᵑ
    ^Yᶣ ^^̂ ^fᶠ ^gˠ ^hʰ ^jʲ ^lˡ ^mᵐ ^nⁿ ^sˢ ^wʷ ^xˣ ^yʸ ^|↑ _#⇓ _u‿ _|↓ `^̀ a"ä a'á a;ą
    a^â a_ª a`à abɒ aeæ alα an∧ aoå apʼ asɑ atɐ ayɒ a~ã b^ɓ bcʙ beβ bfβ bu• c'ć c,ç c/¢
    c<č c=⊂ ccɕ cfχ ciχ cl♣ cn̚ co© ctɔ cu¤ cv̜ d-đ d.ɖ d<ď d^ɗ dd∂ deδ dg° dhð di♦ e"ë
    e'é e-ɘ e;ę e<ě e=∈ e^ê e`è efɛ epε eq⇔ erɜ etη eu€ f.ɽ f2ϕ f5❀ fdƒ ffɸ fhɾ fiφ g<ǧ
    g^ɠ gaγ gcɢ gfɣ gsɡ h-ħ h^ɦ hcʜ he♥ hjɧ hr˞ hsʊ htɥ i"ï i'í i-ɨ i^î i`ì icɪ idɿ in∫
    ioι irʅ j-ɟ j^ʄ jcʝ kaκ kbɞ l-ɬ l.ɭ l/ł laλ lcʟ li͡ lzɮ l~ɫ mjɱ mlɰ mtɯ muμ n'ń n.ɳ
    n<ň ncɴ ngŋ ni∩ njɲ no¬ nuν nv̯ n~ñ o"ö o'ó o+⊕ o-ɵ o/ø o2ϖ o:ő o^ô o_º o`ò oc∝ oeœ
    omω onο oo∞ or∨ ox⊗ o~õ pf☞ piπ psψ r.ɻ r<ř rcʀ re® rhɤ riʁ rlɺ roρ rtɹ s'ś s.ʂ s2ς
    s<š shʃ siσ sp♠ srɚ ssß su∑ swə t.ʈ t2ϑ t<ť tSʧ taτ teθ tfθ thþ tm™ tsʦ u"ü u'ú u-ʉ
    u:ű u^û u`ù uoů upυ uu∪ v^̌ vsʋ vtʌ wtʍ x^̽ xiξ xx× y"ÿ y'ý ycʏ ytʎ z!ż z'ź z.ʐ z<ž
    zcʑ zeζ zhʒ |-ǂ |1ǀ |2ǁ |f| |v̩ ||¶ ~<̴ ~^̃ ~v̰ ~~≈
"""
_CHARACTERS = {entry[:2]: entry[2:] for entry in _TABLE.split()} | {"bs": "\\"}
_TRIGRAPH = re.compile("|".join(re.escape("\\" + pair) for pair in _CHARACTERS))


def from_trigraphs(text: str) -> str:
    """The text as Praat shows it. A backslash that starts no trigraph stays, as in X-SAMPA."""
    if "\\" in text:
        return _TRIGRAPH.sub(lambda match: _CHARACTERS[match[0][1:]], text)
    return text


def escape_trigraphs(text: str) -> str:
    """The inverse of `from_trigraphs`, for text that only happens to hold a trigraph."""
    if "\\" in text:
        return _TRIGRAPH.sub(lambda match: "\\bs" + match[0][1:], text)
    return text
