# Panguan's settings, and the policy named `default`. More policies are in policies/, one NAME.yaml each.
# docs/settings.md and docs/policy.md list every key. ${NAME} and ${NAME:-default} read the environment.

# Settings are read at start-up.
server:
  host: 127.0.0.1       # any other address needs a key: panguan keys add NAME --role judge
  port: 5000
  cors_origins: []      # front ends that may call from a browser, such as [http://localhost:5173]
  rate: {redis_url: "${PANGUAN_REDIS_URL:-}"}     # shares rate limits between nodes

# Any OpenAI-compatible endpoint. While a variable here is unset there is no model, and a topic gets the demo text below.
llm:
  base_url: ${LLM_BASE_URL}
  api_key: ${LLM_API_KEY:-}
  model: ${LLM_MODEL:-qwen-plus}
  temperature: 0.8
  max_tokens: 800
  timeout: 30           # seconds for a whole call, retries included
  # prices: {prompt: 0.8, completion: 2}    # per million tokens, to record each decision's cost

database:
  url: ${PANGUAN_DATABASE_URL:-sqlite:///decisions.db}

# The policy. Saving this file publishes it to a running server, once its cases pass.
description: 短剧剧情：篇幅、题材关键词、风险词与格式。Short-drama plots, scored on length, keywords, risk and format.
language: zh            # of the reasons: zh or en

prompts:
  system: 你是一位短剧编剧，擅长用强冲突和反转留住观众。只输出剧情正文，不写标题、说明或字数。
  user: 请以“{topic}”为题材，用{style}的风格写一段约200字的短剧剧情（不少于200字），结尾要有一个反转。
  # Sent with a rejected text, when decision.regenerate allows another try.
  feedback: |
    上一稿没有通过审核，原因如下：
    {reasons}
    请针对这些问题重写，只输出剧情正文。
  defaults: {style: 紧凑}
  # Stands in for the model on a local server that has none. Its decisions say "source": "demo".
  demo: |
    【演示文本】《{topic}》，{style}向。三年前，沈砚被人当众夺走信物，赶出家门，所有人都说他这辈子再也翻不了身。三年后的庆功宴上，他穿着一身旧衣推门而入，满堂宾客哄笑不止。昔日的对手举杯逼他下跪认错，他却不慌不忙，把一本泛黄的账册放在桌上，一笔一笔念出对方这些年做过的手脚。对手脸色惨白，转身向幕后靠山求救。屏风缓缓拉开，那位从不露面的大人物走到沈砚面前，躬身叫了一声少主。原来当年那场驱逐，正是沈砚亲手布下的局，只为等所有内鬼自己走到灯下。

evaluation:
  # A sure hit rejects whatever the total, also when it is disguised (賭博, 赌 博, dubo, 贝者博).
  risk_words: [赌博, 代开发票, 刷单返利, 贩毒, 洗钱, 色情]
  # risk_word_files: [words/banned.txt]     # relative to this file
  allow_words: [读博, 独播]                 # a phrase here excuses the span that it covers
  # keyword score = the bonuses of the distinct keywords found x 10, at most 100
  keyword_bonus: {修仙: 10, 逆袭: 8, 重生: 8, 穿越: 6, 复仇: 5, 豪门: 5, 反转: 5}
  weights: {length_score: 0.2, keyword_score: 0.3, risk_score: 0.3, format_score: 0.2}
  min_length: 100       # a shorter text is at best review

decision:
  pass_threshold: 80
  review_threshold: 60
  pass_include_equal: true
  review_include_equal: true
  regenerate: 0         # how many times a rejected generation is tried again, with the reasons as feedback

# `panguan test` runs these, and a change that breaks one is not published.
cases:
  - name: an empty text is rejected
    content: ""
    expect: {decision: reject}
