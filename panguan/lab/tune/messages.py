"""The summaries and warnings of a tuning report, in Chinese and English."""

from msgspec import Struct

_NOTE_TEMPLATES = {
    "biased": (
        "复核过的判定不是随机样本：复核员通常只看转人工、抽检和申诉。这些比率已按各类的数量加权，仍只是估计。",
        "Reviewed decisions are a biased sample: reviewers mostly see escalations, sampled passes and appeals. "
        "The rates are weighted by how common each kind is, and remain estimates.",
    ),
    "blind_pass": (
        "{total} 条通过的判定里只抽检了 {sampled} 条，漏掉多少有害内容无从得知，拦截率可能偏高很多。"
        "请设置 review.sample_rate。",
        "Only {sampled} of {total} passes were sampled, so how much harm passes is unknown and interception may be "
        "far lower than shown. Set review.sample_rate.",
    ),
    "blind_reject": (
        "{total} 条驳回里只有 {sampled} 条未经申诉而被复核，误拦率可能偏差很大。请随机复核一些驳回。",
        "Only {sampled} of {total} rejections were reviewed without an appeal, so the false-block rate may be far "
        "off. Review some at random.",
    ),
    "blind_escalate": (
        "{total} 条转人工的判定里只复核了 {sampled} 条，因此建议不会把其余的改为通过或驳回。",
        "Only {sampled} of {total} escalations were reviewed, so the proposal neither passes nor rejects the others.",
    ),
    "blind_confirm": (
        "{total} 条请用户确认的判定里只复核了 {sampled} 条，因此建议不会把其余的改为通过或驳回。",
        "Only {sampled} of {total} confirmations were reviewed, so the proposal neither passes nor rejects the others.",
    ),
    "uncertain": (
        "复核太少，不足以证明达标：拦截率可能低至 {low:.1%}，误拦率可能高达 {high:.1%}（95% 区间）。",
        "There are too few reviews to prove the target: interception may be as low as {low:.1%}, and false blocks as "
        "high as {high:.1%} (95% intervals).",
    ),
    "trained_on": (
        "{count} 条复核记录早于现用的模型。若模型是用它们训练的，这些比率会过于乐观；"
        "请只用模型上线之后的记录再调一次。",
        "{count} reviewed decisions are older than the policy's model. If it was trained on them, these rates are too "
        "optimistic: tune again on the decisions since it was published.",
    ),
    "skipped": (
        "{count} 条复核记录无法按现行版本重判，未计入。",
        "{count} reviewed decisions cannot be judged again by the active version, and were left out.",
    ),
    "no_knobs": (
        "这条策略没有可调的阈值：既无总分，也没有形如 models.NAME >= 0.5 的规则。",
        "This policy has no threshold to tune: no score, and no rule such as `models.NAME >= 0.5`.",
    ),
    "many_knobs": ("只调整了前 {count} 个阈值。", "Only the first {count} thresholds were tuned."),
    "held_by_cases": (
        "策略自带的用例限制了阈值；否则拦截率为 {intercept:.1%}，转人工 {load:.1%}。",
        "The policy's cases limit the thresholds. Without them interception would be {intercept:.1%}, at a review "
        "load of {load:.1%}.",
    ),
    "cases_fail": (
        "候选策略未通过用例，修正之前无法发布：{failure}",
        "The candidate fails a case, and cannot be published until that is fixed: {failure}",
    ),
    "met": (
        "按复核记录，可以达到目标：拦截 {intercept:.1%}，误拦 {false_block:.1%}，代价是 {load:.1%} 的判定转人工。",
        "On the reviewed history the target is met: {intercept:.1%} intercepted and {false_block:.1%} falsely blocked, "
        "with {load:.1%} of decisions sent to review.",
    ),
    "unmet": (
        "仅靠调整阈值无法达到目标。最接近的是拦截 {intercept:.1%}，误拦 {false_block:.1%}，"
        "转人工 {load:.1%}。请修改词表或训练模型。",
        "The target cannot be met by thresholds alone. The closest is {intercept:.1%} intercepted and "
        "{false_block:.1%} falsely blocked, with {load:.1%} of decisions sent to review. "
        "Change the lists, or train a model.",
    ),
}


class TuningNote(Struct):
    code: str
    zh: str
    en: str


def build_note(code: str, **values: object) -> TuningNote:
    return TuningNote(code, *(text.format(**values) for text in _NOTE_TEMPLATES[code]))
