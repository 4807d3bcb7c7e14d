"""Who speaks: known schemes, lists and tiers are facts, and anything else is a guess."""

from itertools import product

import numpy as np
import pytest

from phonotope import InputError
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from tests.plugins.readers.samples import AIUA, RATE, lines, opened, spans, textgrid, write

# The pattern of a path, the speakers, the classes as the path writes them and as they are read.
FACTS = {
    "CREMA-D": ("AudioWAV/{s}_DFA_{c}_XX", "1001 1002", "ANG SAD", "ANG SAD"),
    "RAVDESS": ("03-01-{c}-01-02-02-{s}", "06 07", "04 05", "sad angry"),
    "LibriTTS": ("{s}/{c}/{s}_{c}_000001_000001", "100 101", "5000 5001", ""),
    "LibriSpeech": ("dev-clean/{s}/{c}/{s}-{c}-0001", "84 174", "121123 50561", ""),
    "TESS": ("{s}_{c}/{s}_bar_{c}", "s1 s2", "angry sad", "angry sad"),
    "Speech Commands": ("{c}/{s}_nohash_0", "0a7c2a8d 0b09edd3", "no go", "no go"),
    "FSDD": ("recordings/{c}_{s}_0 - Copy", "george theo", "0 1", "0 1"),
    "ARCTIC": ("{s}/wav/arctic_a000{c}", "cmu_us_bdl_arctic cmu_us_slt_arctic", "1 2", ""),
    "VoxCeleb": ("wav/{s}/{c}/00001", "id10001 id10002", "1zcIwhmdeo4 7gWzIy6yIIk", ""),
    "VCTK": ("wav48_silence_trimmed/{s}/{s}_00{c}_mic1", "p225 p226", "1 2", ""),
    "EmoDB": ("wav/{s}a01{c}a", "03 08", "W T", "anger sadness"),
    "SAVEE": ("{s}/{c}01", "DC JE", "a sa", "anger sadness"),
    "TIMIT": ("TRAIN/DR1/{s}/SX{c}", "FCJF0 MDAC0", "1 2", ""),
}
GUESSES = {
    "speaker, word": ("{s}/{c}/take1", "kwame xiu", "yes no", "yes no"),
    "name, word": ("{s}/{c}/take1", "Ann Bob", "kissa koira", "kissa koira"),
    "speaker, session, word": ("{s}/day1/{c}/take1", "wanjiru otieno", "maji moto", "maji moto"),
    "words as speakers": ("{s}/{c}/take1", "yes no", "anna bob", "anna bob"),
    "word, numbered speaker": ("{c}/{s}/take1", "spk1 spk2", "kissa koira", "kissa koira"),
    "digit, speaker": ("{c}/{s}/take1", "kwame xiu", "0 1", "0 1"),
    "corpus, word, speaker": ("of-{s}/{c}/{s}/take1", "s1 s2", "yes no", "yes no"),
    "language, speaker": ("{c}/{s}/take1", "kwame xiu", "en fi", "en fi"),
    "names": ("{s}_{c}_1", "kwame xiu", "yes no", "yes no"),
    "other names": ("{s}_{c}_1", "wanjiru otieno", "maji moto", "maji moto"),
    "word, speaker in the name": ("{c}/{s}_1", "wanjiru otieno", "maji moto", "maji moto"),
}


def lay_out(folder, pattern, speakers, codes, classes):
    """Write the files, and return the speaker and the class of each."""
    names = dict(zip(codes.split(), classes.split(), strict=False))
    return {
        write(folder / f"{pattern.format(s=s, c=c)}.wav", seconds=0.05): (s, names.get(c))
        for s, c in product(speakers.split(), codes.split())
    }


def reading(corpus):
    return {each.path: (each.speaker, each.tags.get(corpus.label)) for each in corpus.recordings}


@pytest.mark.parametrize("name", FACTS)
def test_a_known_scheme_is_a_fact(tmp_path, name):
    expected = lay_out(tmp_path, *FACTS[name])
    corpus = opened(tmp_path)
    assert reading(corpus) == expected
    assert not corpus.speakers_guessed and name in corpus.speaker_source


@pytest.mark.parametrize("name", GUESSES)
def test_any_other_layout_is_a_guess_until_it_is_confirmed(tmp_path, name):
    expected = lay_out(tmp_path, *GUESSES[name])
    corpus = opened(tmp_path)
    assert reading(corpus) == expected and corpus.speakers_guessed and corpus.speaker_source
    assert not opened(tmp_path, speakers_confirmed=True).speakers_guessed
    assert not opened(tmp_path, speaker_from="name-last").speakers_guessed


@pytest.mark.parametrize("pattern", ["{s}/{c}/{t}", "{c}/{s}/{t}", "{s}/{c}_{t}", "{c}_{s}_{t}"])
def test_the_voices_show_which_part_of_the_path_is_the_speaker(tmp_path, pattern):
    rng, expected = np.random.default_rng(0), {}
    voices = {"maji": (70, 1e-3), "moto": (110, 1e-2), "jua": (160, 3e-3)}
    for speaker, word, take in product(voices, ["anna", "bob"], range(2)):
        period, noise = voices[speaker]
        samples = rng.normal(0, noise, RATE // 2)
        samples[: RATE // 4 : period + rng.integers(4)] += 0.5
        path = write(tmp_path / f"{pattern.format(s=speaker, c=word, t=take)}.wav", samples)
        expected[path] = speaker, word
    assert reading(opened(tmp_path)) == expected


def test_two_corpora_at_once_are_each_read_from_their_own_folder(tmp_path):
    folders = tmp_path / "first", tmp_path / "deep/second"
    expected = lay_out(folders[0], "{s}/{c}/1", "kwame xiu", "kissa koira", "kissa koira")
    expected |= lay_out(folders[1], "{s}/{c}/1", "aino eino", "kissa koira", "kissa koira")
    assert reading(opened(*folders)) == expected


def test_background_noise_is_nobody_and_no_class(tmp_path):
    expected = lay_out(tmp_path, *FACTS["Speech Commands"])
    noise = write(tmp_path / "_background_noise_/running_tap.wav")
    corpus = opened(tmp_path)
    assert reading(corpus) == expected | {noise: ("", None)}
    assert [each.path for each in corpus.recordings if each.excluded] == [noise]


def test_the_examples_speakers_are_facts():
    corpus = opened("example:english")
    assert (corpus.speakers, corpus.speakers_guessed) == (["allison"], False)


def test_takes_have_their_own_labels(tmp_path):
    expected = lay_out(tmp_path / "bundled", "{c}/{s}/1", "kwame xiu", "en fi", "en fi")
    write(tmp_path / "takes/take-1.take.json", '{"class": "Krio", "speaker": "Ann"}')
    expected[write(tmp_path / "takes/take-1.wav")] = ("Ann", "Krio")
    corpus = opened(tmp_path / "bundled", tmp_path / "takes")
    assert (reading(corpus), corpus.label, corpus.notes) == (expected, "language", ())


@pytest.mark.parametrize("folder", ["", "corpus"])
def test_labels_in_an_aligner_s_output_folder(tmp_path, folder):
    for speaker in ("s1", "s2"):
        write(tmp_path / f"corpus/{speaker}/a.wav")
        write(tmp_path / f"corpus/{speaker}/a.lab", "a transcript")
        write(tmp_path / f"aligned/{speaker}/a.TextGrid", textgrid({"phones": [(0, 2, speaker)]}))
    found = [(x.speaker, *x.tiers["phones"].labels) for x in opened(tmp_path / folder).recordings]
    assert found == [("s1", "s1"), ("s2", "s2")]


LISTED = [("s1", "rec0"), ("s1", "rec1"), ("s2", "rec2")]
LISTS = {
    "utt2spk": {
        "data/wav.scp": lines((f"u{x}", f"sox /old/clips/{x}.flac -t wav - |") for _, x in LISTED),
        "data/utt2spk": lines((f"u{name}", speaker) for speaker, name in LISTED),
        "data/spk2gender": "s1 f\ns2 m\n",
    },
    "validated.tsv": {
        "validated.tsv": "client_id\tpath\tsentence\tsex\n"
        + lines(
            ((s, f"{x}.mp3", '"Oh', "female" if s == "s1" else "male") for s, x in LISTED), "\t"
        )
    },
    "metadata.csv": {
        "metadata.csv": "My corpus\nFile Name;Speaker ID;Sex\n"
        + lines(((f"clips\\{x}.wav", s, "female" if s == "s1" else "male") for s, x in LISTED), ";")
    },
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("source", LISTS)
def test_a_list_of_speakers_is_a_fact(tmp_path, source, encoding):
    for _, name in LISTED:
        write(tmp_path / f"clips/{name}.wav", seconds=0.05)
    for name, text in LISTS[source].items():
        write(tmp_path / name, "").write_text(text, encoding, newline="\r\n")
    corpus = opened(tmp_path)
    assert [each.speaker for each in corpus.recordings] == ["s1", "s1", "s2"]
    assert (corpus.speaker_source, corpus.speakers_guessed) == (source, False)
    assert corpus.speaker_attributes == {"s1": {"sex": "female"}, "s2": {"sex": "male"}}


def test_kaldi_s_segments_give_turns_and_the_times_of_a_ctm(tmp_path):
    write(tmp_path / "talk.wav")
    write(tmp_path / "segments", "u1 talk 0 1\nu2 talk 1 2\n")
    write(tmp_path / "utt2spk", "u1 s1\nu2 s2\n")
    write(tmp_path / "ali.ctm", "u2 1 0 0.5 u\nu2 1 0.5 0.5 a\nu1 1 0 0.5 a\nu1 1 0.5 0.5 i\n")
    (recording,) = opened(tmp_path).recordings
    assert spans(recording.speaker_tier) == [(0, 1, "s1"), (1, 2, "s2")]
    assert spans(recording.tiers["labels"]) == AIUA


def test_rttm_says_who_speaks_when(tmp_path):
    write(tmp_path / "a.wav")
    write(tmp_path / "a.rttm", lines(("SPEAKER a 1", i, "1 <NA> <NA>", f"s{i}") for i in (0, 1)))
    corpus = opened(tmp_path)
    assert spans(corpus.recordings[0].speaker_tier) == [(0, 1, "s0"), (1, 2, "s1")]
    assert (corpus.speakers, corpus.speakers_guessed) == (["s0", "s1"], False)


def conversation(folder, name="{} - phones"):
    noise, pause = np.random.default_rng(0).uniform(-0.3, 0.3, RATE), np.zeros(RATE)
    write(folder / "talk.wav", np.c_[np.r_[noise, pause], np.r_[pause, noise]])
    first, second = [*AIUA[:2], (1, 1.2, ""), (1.2, 2, "sil")], [(0, 1, "sil"), *AIUA[2:]]
    write(
        folder / "talk.TextGrid", textgrid({name.format("Ann"): first, name.format("Bo"): second})
    )


@pytest.mark.parametrize("name", ["{} - phones", "phone@{}", "Phones_{}"])
def test_the_tiers_of_several_speakers_are_joined(tmp_path, name):
    conversation(tmp_path, name)
    corpus = opened(tmp_path)
    assert (corpus.label, corpus.speakers) == ("phones", ["Ann", "Bo"])
    assert corpus.speakers_guessed == (name == "Phones_{}")
    assert spans(corpus.recordings[0].tiers["phones"]) == AIUA
    data = extract(corpus, Features("mfcc"))
    assert data.label.codes.min() == 0
    np.testing.assert_array_equal(data.speaker.codes, data.time >= 1)


def test_a_channel_brings_its_own_speaker_s_labels(tmp_path):
    conversation(tmp_path)
    (recording,) = opened(tmp_path, channel=2).recordings
    assert (recording.channel, recording.speaker) == (1, "Bo")
    assert recording.tiers["phones"].labels == ("sil", "u", "a")
    with pytest.raises(InputError, match=r"shares talk\.wav with Ann"):
        opened(tmp_path, test_speakers="Bo")


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("name", ["phones-{}", "Phones_{}", "{} - phones"])
def test_two_versions_of_a_tier_are_not_two_speakers(tmp_path, name, channels):
    write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-0.3, 0.3, (2 * RATE, channels)))
    checked = [*AIUA[:3], (1.5, 2, "o")]
    tiers = {name.format("Auto"): AIUA, name.format("Checked"): checked}
    write(tmp_path / "a.TextGrid", textgrid(tiers))
    assert opened(tmp_path).speakers == []


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        ("phones_target phones_filler", []),
        ("phones.slow phones.fast", []),
        ("phones_Otieno phones_Wanjiru", ["Otieno", "Wanjiru"]),
        ("otieno_phones wanjiru_phones", ["otieno", "wanjiru"]),
    ],
)
def test_a_tier_s_affix_is_at_most_a_guess_at_its_speaker(tmp_path, names, speakers):
    write(tmp_path / "a.wav")
    tiers = dict(zip(names.split(), (AIUA[:2], AIUA[2:]), strict=True))
    write(tmp_path / "a.TextGrid", textgrid(tiers))
    corpus = opened(tmp_path)
    assert (corpus.speakers, corpus.speakers_guessed) == (speakers, bool(speakers))
    assert not opened(tmp_path, speakers_confirmed=True).speakers_guessed


def test_tiers_with_a_channel_each_are_speakers_whatever_their_names(tmp_path):
    conversation(tmp_path, "phones_{}")
    path = tmp_path / "talk.TextGrid"
    path.write_text(path.read_text().replace("_Ann", "_left").replace("_Bo", "_right"))
    assert opened(tmp_path).speakers == ["left", "right"]


@pytest.mark.parametrize("names", ["SPEAKER_00", "SPEAKER_00 SPEAKER_01", "1 2", "A B", "s1 s2"])
def test_generic_names_count_within_their_file(tmp_path, names):
    for stem in "ab":
        write(tmp_path / f"{stem}.wav")
        turns = enumerate(names.split())
        rttm = lines((f"SPEAKER {stem} 1", start, "1 <NA> <NA>", name) for start, name in turns)
        write(tmp_path / f"{stem}.rttm", rttm)
    corpus = opened(tmp_path)
    assert corpus.speakers == [f"{stem}/{name}" for stem in "ab" for name in names.split()]
    assert corpus.speakers_guessed


def test_a_list_s_spellings_of_a_name_are_one_speaker_and_its_gaps_are_nobody(tmp_path):
    names = ["Zoë", "ZOË", "zoe\u0308", "Bo", "N/A"]
    for number in range(len(names)):
        write(tmp_path / f"{number}.wav", seconds=0.05)
    rows = ((f"{number}.wav", name, "f") for number, name in enumerate(names))
    write(tmp_path / "list.csv", "file,speaker,sex\n" + lines(rows, ","))
    corpus = opened(tmp_path)
    assert [recording.speaker for recording in corpus.recordings] == [*["Zoë"] * 3, "Bo", ""]
    assert list(corpus.speaker_attributes) == ["Bo", "Zoë"]


def test_kaldi_s_utterances_that_are_their_own_speakers_have_none(tmp_path):
    for stem in "ab":
        write(tmp_path / f"{stem}.wav", seconds=0.05)
    write(tmp_path / "utt2spk", "a a\nb b\n")
    assert opened(tmp_path).speakers == []


def test_kaldi_s_perturbed_copies_keep_their_speaker(tmp_path):
    for stem in ("a", "sp0.9-a"):
        write(tmp_path / f"{stem}.wav", seconds=0.05)
    write(tmp_path / "wav.scp", "a a.wav\nsp0.9-a sp0.9-a.wav\n")
    write(tmp_path / "utt2spk", "a zed\nsp0.9-a sp0.9-zed\n")
    assert [recording.speaker for recording in opened(tmp_path).recordings] == ["zed", "zed"]


@pytest.mark.parametrize("seed", range(5))
def test_a_layout_is_read_the_same_whatever_its_names_mean(tmp_path, seed):
    words = ["anna", "john", "mary", "yes", "stop", "left", "wanjiru", "maji", "xiu", "kissa"]
    first, second, third, fourth = np.random.default_rng(seed).permutation(words)[:4]
    classes = f"{third} {fourth}"
    for number, pattern in enumerate(["{s}/{c}/1", "{s}_{c}_1", "{c}/{s}_1"]):
        expected = lay_out(tmp_path / str(number), pattern, f"{first} {second}", classes, classes)
        assert reading(opened(tmp_path / str(number))) == expected


def test_a_misspelt_test_speaker_is_refused(tmp_path):
    lay_out(tmp_path, *FACTS["FSDD"])
    table = write(tmp_path / "table.csv", "speaker,x\ngeorge,1\ntheo,2\n")
    for path in (tmp_path, table):
        with pytest.raises(InputError, match=r"'thoe'.*george, theo"):
            opened(path, test_speakers="thoe")
    assert opened(table, test_speakers="Theo").test.tolist() == [False, True]


def test_attributes_come_from_timit_a_table_and_the_user(tmp_path):
    lay_out(tmp_path, *FACTS["TIMIT"])
    write(tmp_path / "people.csv", "Who;Age\nfcjf0;31\nmdac0;45\nother;9\n")
    typed = {"MDAC0": {"Age": 46}}
    assert opened(
        tmp_path, speaker_table="people.csv", speaker_attributes=typed
    ).speaker_attributes == {
        "FCJF0": {"sex": "female", "dialect": "DR1", "Age": "31"},
        "MDAC0": {"sex": "male", "dialect": "DR1", "Age": "46"},
    }
    table = write(tmp_path / "table.csv", "speaker,x\nmdac0,1\nnew,2\n")
    data = opened(table, speaker_table="people.csv")
    assert data.columns["Age"].texts().tolist() == ["45", ""] and "'new'" in data.notes[-1]
