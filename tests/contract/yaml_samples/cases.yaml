policy: default
cases:
  - {name: a word from a file, content: 加群领红包, expect: reject}
  - {name: a pattern, content: 加 V 领取, expect: block}
