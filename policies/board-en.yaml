description: The board, with its reasons in English
extends: board
language: en

rules:
  - id: stop-scaling
    reason: More than two metrics are over their lines. Stop scaling, and mend the prompts and tasks on a small batch first.
  - id: hollow-success
    reason: Completion is {math.round(completion * 1000.0) / 10.0}% but drift is {math.round(drift * 1000.0) / 10.0}%, so the agents may have flattered their way to the end. Do not use this batch. Read some finished runs, and give the task acceptance criteria.
  - id: unreadable-logs
    reason: '{unreadable} of {logs} logs are empty or broken, and may be the worst runs. Mend them or run them again.'
  - id: drift-block
    reason: Drift of {math.round(drift * 1000.0) / 10.0}% reaches the blocking line of {math.round(line.drift_block * 1000.0) / 10.0}%. Rewrite both system prompts and run again.
  - id: completion-twice-as-bad
    reason: 'Completion: {math.round(completion * 1000.0) / 10.0}% against a median of {math.round(median.completion * 1000.0) / 10.0}%, which is past the blocking line. Roll back the last change to the model, prompts or tasks.'
  - id: efficiency-twice-as-bad
    reason: 'Efficiency: {math.round(efficiency * 1000.0) / 10.0}% against a median of {math.round(median.efficiency * 1000.0) / 10.0}%, which is past the blocking line. Roll back the last change to the model, prompts or tasks.'
  - id: tokens-twice-as-bad
    reason: 'Tokens per run: {math.round(tokens)} against a median of {math.round(median.tokens)}, which is past the blocking line. Roll back the last change to the model, prompts or tasks.'
  - id: drift-twice-as-bad
    reason: 'Drift: {math.round(drift * 1000.0) / 10.0}% against a median of {math.round(median.drift * 1000.0) / 10.0}%, which is past the blocking line. Roll back the last change to the model, prompts or tasks.'
  - id: completion-low
    reason: Completion of {math.round(completion * 1000.0) / 10.0}% is under the line of {math.round(line.completion * 1000.0) / 10.0}%. Make the task smaller and say when it is over; if many runs are cut off, allow more rounds or tokens.
  - id: efficiency-low
    reason: Efficiency of {math.round(efficiency * 1000.0) / 10.0}% is under the line of {math.round(line.efficiency * 1000.0) / 10.0}%. Have the assistant open every turn with what it delivers, without greetings or restating the instruction.
  - id: drift-high
    reason: Drift of {math.round(drift * 1000.0) / 10.0}% reaches the line of {math.round(line.drift * 1000.0) / 10.0}%. Forbid praise and swapping roles in the system prompts, and restate the roles every few rounds.
  - id: completion-worse
    reason: 'Completion: {math.round(completion * 1000.0) / 10.0}%, at least {math.round(line.worse * 1000.0) / 10.0}% worse than the median of {math.round(median.completion * 1000.0) / 10.0}%. Make the task smaller and say when it is over; if many runs are cut off, allow more rounds or tokens.'
  - id: efficiency-worse
    reason: 'Efficiency: {math.round(efficiency * 1000.0) / 10.0}%, at least {math.round(line.worse * 1000.0) / 10.0}% worse than the median of {math.round(median.efficiency * 1000.0) / 10.0}%. Have the assistant open every turn with what it delivers, without greetings or restating the instruction.'
  - id: tokens-worse
    reason: 'Tokens per run: {math.round(tokens)}, at least {math.round(line.worse * 1000.0) / 10.0}% worse than the median of {math.round(median.tokens)}. Shorten the context window or cap each turn, and look for runs that go in circles.'
  - id: drift-worse
    reason: 'Drift: {math.round(drift * 1000.0) / 10.0}%, at least {math.round(line.worse * 1000.0) / 10.0}% worse than the median of {math.round(median.drift * 1000.0) / 10.0}%. Forbid praise and swapping roles in the system prompts, and restate the roles every few rounds.'
  - id: cheaper-but-emptier
    reason: Cost and efficiency fell together, so the tokens saved may be work left undone. Read the shortest runs, and check the length limits.
  - id: worse-than-control
    reason: At least {math.round(line.worse * 1000.0) / 10.0}% worse than the control group in {behind_control}. Keep the control's setup, and change one thing at a time.
  - id: logs-left-out
    reason: '{unreadable + control.unreadable} logs could not be read, and are left out of the means or the comparison. Mend them or run them again.'
  - id: no-assistant
    reason: No log has an assistant turn, so efficiency is unknown. Check the field `assistant`.
  - id: usage-unknown
    reason: The usage of {without_tokens} runs is incomplete, and left out of the mean of tokens. Log every round's `usage`.

cases:
  - name: a sound batch
    facts: {completion: 0.9, efficiency: 0.8, tokens: 1000, drift: 0}
    expect: {action: allow}
  - name: three metrics over their lines
    facts: {completion: 0.5, efficiency: 0.3, tokens: 1000, drift: 0.1}
    expect: {action: block, rules: [stop-scaling]}
