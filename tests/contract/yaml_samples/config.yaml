# With policies/, this file uses every YAML key of the release, and each value of a key that has fixed choices.
# An unknown key is an error, so `panguan check` fails here when a key is renamed or changes its type.
server:
  host: 127.0.0.1
  port: 5000
  workers: 2
  cors_origins: [http://localhost:5173]
  stop_seconds: 60
  limits:
    body_bytes: 4000000
    content_chars: 200000
    topic_chars: 2000
    json_depth: 64
    batch_items: 1000
    upload_bytes: 4000000
    upload_rows: 5000
  rate: {requests_per_minute: 600, daily_tokens: 2000000, failed_sign_ins_per_minute: 10, redis_url: "${UNSET:-}"}

llm:
  base_url: http://127.0.0.1:11434/v1
  api_key: a-sample-key
  model: qwen-plus
  temperature: 0.8
  max_tokens: 800
  max_tokens_field: max_tokens
  timeout: 30
  connect_timeout: 10
  stream_timeout: 600
  retries: 2
  backoff: 0.5
  max_reply_bytes: 1000000
  max_stream_bytes: 1000000
  stream_usage: true
  json_mode: true
  embedding_model: embedder
  embedding_batch: 10
  prices: {prompt: 0.8, completion: 2}
  extra_body: {enable_thinking: false}
  on_error: demo
  concurrency: 8
  profiles:
    second:
      base_url: http://127.0.0.1:8080/v1
      api_key: another-sample-key
      model: qwen3
      temperature: 0
      max_tokens: 100
      max_tokens_field: max_completion_tokens
      timeout: 5.5
      connect_timeout: 1.5
      stream_timeout: 60.5
      retries: 0
      backoff: 1
      max_reply_bytes: 100000
      max_stream_bytes: 100000
      stream_usage: false
      json_mode: false
      embedding_model: embedder
      embedding_batch: 1
      prices: {prompt: 0, completion: 0}
      extra_body: {}

database: {url: "sqlite:///decisions.db", mask_personal_data: false, busy_seconds: 2.5}
log: {file: logs/decision.log, max_megabytes: 0.5, backups: 10}
gateway: {policy: default, on_review: allow}
services:
  orders: {url: "http://127.0.0.1:8081/orders", token: a-sample-token, timeout: 2.5}
review:
  sample_rate: 0.01
  claim_seconds: 600
  retry_hours: 72
  webhooks:
    ops: {url: "http://127.0.0.1:8081/hook", secret: a-sample-secret, events: [queued, reviewed], callers: [shop], timeout: 10}

description: Scores, lists and personal data.
language: en
timezone: Asia/Shanghai
message: This reply was withheld.
prompts: {system: 你是编剧。, user: "写{topic}，{style}。", feedback: "{reasons}", demo: "{topic}", defaults: {style: 紧凑}}

evaluation:
  risk_words: [赌博]
  risk_word_files: [policies/words.txt]
  risk_patterns: ['加\s*[vV]\s*领取']
  allow_words: [严禁赌博]
  disguises: [homophone, pinyin, split, initials, edit, lookalike, leet]
  keyword_bonus: {修仙: 10}
  weights: {length_score: 0.2, keyword_score: 0.3, risk_score: 0.3, format_score: 0.2}
  min_length: 3
  max_length: 1000
  length: {bands: {10: 90, 5: 60}, otherwise: 30}
  keyword: {multiplier: 5, max: 45}
  risk: {clean: 95, hit: 5}
  format: {longer_than: 4, endings: "。", closers: "”", complete: 85, otherwise: 55}
decision: {pass_threshold: 71, review_threshold: 50, pass_include_equal: false, review_include_equal: true, regenerate: 1}

pii:
  mobile: mask
  landline: allow
  id_card: block
  bank_card: escalate
  email: confirm
  address: adjust
  wechat: regenerate
  qq: mask
  api_key: mask

case_files: [cases.yaml]
cases:
  - name: each scoring constant counts, and a total on the threshold does not pass
    content: “少年修仙。”
    expect: {decision: review, action: escalate, total_score: 71, hit_risk_words: [], hit_keywords: [修仙]}
