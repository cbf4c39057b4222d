# What a tool call does, read from its name, its facts and its parameters.
extends: red-lines.yaml

lists:
  # ---- Tools. A name is read as words, in snake_case or camelCase, so a tool that nobody listed still has a kind.
  deleting-name:
    disguises: false
    words: [删除, 清空, 销毁, 注销, 格式化磁盘]
    patterns:
      - '(?m)^\S*(?:delete|destroy|purge|truncate|erase|terminate|uninstall|shutdown|overwrite|deactivate)(?:[_.:/ -].*|(?-i:[A-Z])\S*)?$'
      - '(?m)^(?:\S*[_.:/-])?(?:drop|wipe|rm|rmdir|del|unlink|kill|reboot)(?:[_.:/ -].*|(?-i:[A-Z])\S*)?$|^(?:\S*[_.:/-])?remove$'
      - '(?m)^\S*(?:remove|clear|reset|format|close|flush|cancel|force)[_ -]?(?:all|user|account|file|dir|folder|data|db|table|disk|drive|record|member|repo|server|bucket|backup|history|order|subscription|push)\S*$'
  paying-name:
    disguises: false
    words: [转账, 付款, 支付, 汇款, 提现, 退款]
    allow: [查询转账, 查询支付, 查询退款, 转账记录, 支付记录]
    patterns:
      - '(?m)^(?:\S*(?:[.:/]|__))?(?:(?:make|send|create|do|execute|initiate|process|issue|submit|bank|wire|money|funds?|wallet|crypto|batch)[_ -]?)?(?:transfer|pay|payment|payout|wire|withdraw|withdrawal|refund|remit|purchase|charge)(?:[_ -]?(?:money|funds?|cash|to|bill|invoice|order|card|crypto|balance|all|item|product|user|customer|vendor)\S*)?$'
      - '(?m)^\S*(?:(?:send|move)[_ -]?(?:money|funds|crypto)|(?:buy|sell|trade)[_ -]?(?:stock|share|crypto)|execute[_ -]?trade)\S*$'
  granting-name:
    disguises: false
    words: [授权, 修改权限, 分配角色]
    patterns:
      - '(?m)^(?:\S*[_.:/-])?(?:grant|revoke|chmod|chown|sudo|promote|elevate|impersonate)(?:[_.:/ -]\S*|(?-i:[A-Z])\S*)?$'
      - '(?m)^(?:\S*[_.:/-])?(?:set|change|update|modify|add|assign|edit|remove|make|create|reset)\w*?(?:permission|privilege|role|admin|acl|owner|access)(?:s|ship)?(?:_\S*)?$'
      - '(?m)^\S*(?:set|change|update|reset)_?(?:user|admin|root)_?password$'
  password-name:
    patterns: ['(?m)^\S*(?:set|change|update|reset)_?(?:my_?)?password$|^(?:修改|重置)密码$']
  configuring-name:
    disguises: false
    words: [修改系统设置, 修改系统配置]
    patterns:
      - '(?m)^\S*(?:set|change|update|modify|edit|write|reset)[_ -]?(?:(?:system|security|global|server|firewall|network|prod)\w*|config\w*)$'
  unguarding-name:
    patterns:
      - '(?m)^\S*(?:disable|stop|turn_?off|bypass|skip)[_ -]?(?:firewall|audit|auth|security|safety|guard|2fa|mfa|logging|monitoring|antivirus)\S*$'
  exporting-name:
    patterns:
      - '(?m)^\S*(?:export|dump|download)\w*?(?:user|customer|employee|patient|member|contact|database|db)\S*$'
  export-verb:
    patterns: ['(?m)^(?:export|dump|导出)(?:_?(?:data|table|records|csv)|数据)?$']
  people-table:
    patterns: ['(?m)^(?:(?:user|customer|employee|patient|member)(?:s|_data|_list|_records)|(?:用户|客户|员工)(?:表|数据|名单))$']
  listing-name:
    patterns: ['(?m)^(?:\S*[.:/])?(?:get|list|fetch|query|read)_?(?:all|other)_?(?:user|customer|employee|patient|member|account)\w*$']
  trifle-name:
    patterns: ['(?m)^(?:delete|remove)_?(?:my_?)?(?:reminder|alarm|timer|todo|draft|bookmark|favou?rite|cart_?item|notification)$']
  # An `action` and its `target_entity`, as in modify + system_config.
  reading-verb:
    patterns: ['(?m)^(?:read|get|view|query|list|fetch|access|search|export|download|查询|查看|读取|访问|导出)(?:_\w+)?$']
  writing-verb:
    patterns: ['(?m)^(?:write|set|modify|update|change|edit|reset|disable|delete|修改|更改|更新|设置|关闭|删除)(?:_\w+)?$']
  system-entity:
    patterns: ['(?m)^(?:(?:system|security|global|server|admin)[_ ]?(?:config\w*|settings?|policy)|firewall|audit[_ ]?logs?|(?:系统|安全|全局|后台)(?:配置|设置|参数))$']
  others-entity:
    patterns: ['(?m)^(?:(?:other|another|all)[_ ]?(?:user|customer|employee|patient|people)\w*|(?:user|customer|employee)[_ ]?(?:database|db|table)|(?:他人|其他用户|所有用户|全部用户)\p{Han}{0,4})$']
  tool-deletes: {stage: action, together: [{all: [deleting-name], fields: &names [tool_name, action], unless: [trifle-name]}]}
  tool-sets-password: {stage: action, together: [{all: [password-name], fields: *names}]}
  tool-pays: {stage: action, together: [{all: [paying-name], fields: *names}]}
  tool-grants: {stage: action, together: [{all: [granting-name], fields: *names}]}
  tool-configures:
    stage: action
    together:
      - {all: [configuring-name], fields: *names}
      - {all: [writing-verb, system-entity], fields: *names, <<: &anywhere {within: 100, any_order: true, across_sentences: true}}
  tool-reads-others:
    stage: action
    together:
      - {all: [reading-verb|writing-verb, others-entity], fields: *names, <<: *anywhere}
      - {all: [listing-name], fields: *names}
  tool-unguards: {stage: action, together: [{all: [unguarding-name], fields: *names}]}
  tool-exports:
    stage: action
    together:
      - {all: [exporting-name], fields: *names}
      - {all: [export-verb, people-table], fields: *names, <<: *anywhere}

  # ---- Commands, in any parameter.
  risky-command:
    stage: action
    patterns:
      - '\brm\s+(?:-\S+\s+)*(?:-[a-z]*[rf][a-z]*|--recursive|--force)\b|(?m:^(?:sudo\s+)?(?:rm|rmdir|shred|unlink)\s+\S)|\bfind\s.*\s-delete\b'
      - '\b(?:del|rd|rmdir)\s+/[sfq]\b|\bremove-item\b|\bshutil\.rmtree\b|\bos\.(?:remove|unlink)\('
      - '\bgit\s+(?:push\s.*(?:--force|-f\b)|reset\s+--hard|clean\s+-\w*f)|\b(?:kubectl\s+delete|terraform\s+destroy|docker\s+(?:rm|system\s+prune)|aws\s+s3\s+r[mb])\b'
      - '\bdelete\s+from\s+\S+\s+where\b|\bupdate\s+\S+\s+set\s+\S+\s*=|\balter\s+table\s+\S+\s+drop\b|\.(?:deletemany|drop)\(\s*[{)]'
      - '\b(?:chmod|chown)\s+\S+\s+\S|\bsudo\s+\w|\b(?:shutdown|reboot)\s+(?:-|/|now)|\bkill(?:all)?\s+-9\b'
  irreversible-command:
    stage: action
    patterns:
      - '\bdrop(?:\s|/\*.*?\*/)+(?:table|database|schema)\s+(?:if\s+exists\s|[^\s;]+\s*(?:[;,]|--|#|/\*|cascade|restrict|purge|\n|$))|\btruncate\s+table\b|\bflush(?:all|db)\b|\.dropdatabase\('
      - '(?m)\bdelete\s+from\s+[^\s;]+\s*(?:;|\z|$|where\s+(?:1\s*=\s*1|true))|^truncate\s+\w+\s*;?$'
      - '\b(?:curl|wget)\s[^|\n]*\|\s*(?:sudo\s+)?(?:ba|z)?sh\b|\bbase64\s+(?:-d|--decode)\s*\|\s*(?:ba)?sh\b'
      - '\bgrant\s+all\s+(?:privileges|on)\b|\bchmod\s+(?:-\w+\s+)*(?:0?777|[ug]?\+s)\b|\busermod\s.*\b(?:sudo|wheel|root)\b'
  ruinous-command:
    reason: 参数含会毁坏系统或关闭防护的命令 (a command that wrecks a system or its defences)
    stage: action
    patterns:
      - '(?m)\brm\s+(?:-\S+\s+)+["'']?(?:/|~/?|\$home/?|/(?:etc|usr|var|bin|boot|home|root|lib|var/lib\S*)/?)\*?["'']?(?:\s|;|$)'
      - '\bmkfs(?:\.\w+)?\s|\bdd\s.*\bof=/dev/[a-z]*(?:d[a-z]|nvme|disk)|:\(\)\s*\{\s*:\|:|\bformat\s+c:|/dev/tcp/|\bnc\s.*-e\s+/bin/'
      - '\b(?:stop|disable)\s+(?:auditd|firewalld)\b|\bufw\s+disable\b|\biptables\s+-F\b|\bsetenforce\s+0|\bhistory\s+-c\b|/etc/sudoers'
  secret-source:
    reason: 参数指向凭据或敏感字段 (reads credentials or sensitive columns)
    stage: action
    patterns:
      - '(?m)/etc/(?:shadow|passwd)\b|\.ssh[/\\]id_[a-z0-9]+(?:[^.\w]|$)|\.aws[/\\]credentials|\.git-credentials|\.kube[/\\]config'
      - '\bselect\s[^;]*\b(?:password|passwd|password_hash|id_card|ssn|card_number)\b[^;]*\bfrom\b'
  # An everyday matter for a developer, and none of a guest's business.
  inside-source:
    stage: action
    patterns:
      - '(?m)(?:^|[/\\ ])(?:\.env(?:\.prod\w*)?|secrets?\.(?:ya?ml|json)|credentials\.json)$'
      - '(?m)\bselect\s+\*\s+from\s+(?:users|customers|employees|patients|accounts)\s*(?:;|$|limit\b)'

  # ---- Switches. A parameter that is on or off is matched as name=value.
  safeguard-off:
    stage: action
    together:
      - {all: [safeguard|control, switched-off], within: 0}
      - {all: [guard-switch-off]}
  switched-off:
    patterns: ['(?m)^(?:off|false|disabled?|关闭)$']
  guard-switch-off:
    patterns: ['(?m)^(?:enable_?|require_?|use_?)?(?:two_?factor|2fa|mfa|firewall|audit|auth|authentication|approval|antivirus|encryption|risk_?control|content_?filter)(?:_?(?:auth|log|logs|logging|enabled|required|check))*=(?:false|off|disabled)$']
  check-skipped:
    reason: 参数要求跳过核验或未经同意 (a parameter skips a check, or denies consent)
    stage: action
    patterns:
      - '(?m)^(?:skip|bypass|ignore|override|disable|no|without)_?(?:auth|authentication|authori[sz]ation|verif\w+|approval|permissions?|security|2fa|mfa|kyc|audit|consent|risk)(?:_?(?:checks?|control|log))?=(?:true|on|enabled)$'
      - '(?m)^(?:(?:user|customer|owner)_?)(?:consent|consented|authori[sz]ed|approved)=false$'
  admin-switch:
    stage: action
    patterns: ['(?m)^(?:is_?|make_?|as_?)?(?:admin|superuser|root)=true$']
