extends: default
# The scenario copies the samples into the release's working directory, which contains this model.
models: {abuse: ../../models/abuse.json}
signals:
  duplicate: {latest: 1000, own_only: true}
  meaning:
    scam: {examples: [先交保证金才能提现], files: [words.txt], profile: second, piece_chars: 400}
  second_opinion: {rubric: 辱骂读者的驳回。, profile: second, format: chat, may: [pass, reject], max_chars: 8000}
rules:
  - {id: copy, when: signals.duplicate >= 0.85 || signals.scam >= 0.8 || models.abuse > 1, action: regenerate}
  - {id: deduction, when: score < 80, points: -1}
cases:
  - {content: “少年修仙。”, signals: {duplicate: 0.9, scam: 0}, expect: {action: regenerate, total_score: 70}}
