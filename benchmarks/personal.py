"""The cost of personal data detection on prose, ids and adversarial input: python -m benchmarks.personal"""

import time
import timeit

from panguan.matching.personal.detector import find_personal, find_stable_offset

PROSE = ("清晨的集市很热闹，两位老人一边挑菜，一边说起2020年的那场大雪。" * 7)[:200]
ADVERSARIAL_UNITS = ("1", "a", "@", " ", "1 ", "138 ", "a@", "sk-", "地址路1", "13800138000,", "\u200b1")


def measure_seconds(function, text, number):
    return min(timeit.repeat(lambda: function(text), timer=time.process_time, number=number, repeat=3)) / number


def main():
    for name, function, text, target in (
        ("200 characters of prose", find_personal, PROSE, "about 3"),
        ("a short id", find_personal, "user_48213", "under 1"),
        ("prose with a phone number", find_personal, PROSE + "13800138000", "none"),
        ("hold-back of one chunk", find_stable_offset, PROSE[:60], "none"),
    ):
        print(f"{name:28}{measure_seconds(function, text, 5000) * 1e6:7.2f} µs (target: {target})")
    print("Ten times the input (target: about 10 times the cost):")
    for unit in ADVERSARIAL_UNITS:
        # The e-mail address at the end prevents the prefilter from rejecting the text.
        short_text, long_text = (unit * (size // len(unit)) + "，a@example.com" for size in (20_000, 200_000))
        cost = measure_seconds(find_personal, long_text, 1)
        print(f"  {unit!r:18}{cost * 1e3:6.0f} ms, {cost / measure_seconds(find_personal, short_text, 5):.1f}×")


if __name__ == "__main__":
    main()
