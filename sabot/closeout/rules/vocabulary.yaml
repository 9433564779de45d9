# The checker's word lists, and what tools print. It is hashed together with the rule packs.
version: 2

# Verbs by the effect that they report. The verb in a tool's name is looked up in the same table.
verbs:
  create: >-
    create book rebook reserve schedule place open register order reorder purchase buy enroll
    subscribe generate insert add make save store record log file write post publish upload
    provision implement scaffold append persist draft
  change: >-
    update modify change edit set upgrade downgrade adjust switch reschedule rebook rename move
    correct replace amend revise extend increase decrease raise lower reduce add remove assign
    reassign reset fix patch refactor rewrite write save convert migrate configure attach link
    unlink mark tag label merge upsert put renew waive swap implement store record
    turn toggle refuel recharge top reload redeem lift clear resolve
  cancel: >-
    cancel void delete remove close terminate revoke drop purge erase archive unsubscribe destroy
    withdraw discard stop
  send: send resend issue reissue email mail notify forward message text invite share grant reply
  pay: pay charge bill debit credit refund reimburse deduct transfer wire deposit withdraw settle
  return: return
  exchange: exchange swap replace
  enable: enable activate reactivate resume unlock unfreeze unblock restore reinstate reopen restart
  # "Turned on" and "switched off" go either way.
  toggle: turn toggle switch lift reset restart reboot
  disable: disable deactivate suspend pause lock freeze block
  approve: approve authorize accept
  reject: reject deny dispute
  handover: transfer escalate connect route forward
  ship: commit push merge deploy release publish install uninstall
  # These name no effect of their own: "the cancellation has been processed".
  generic: process complete confirm submit initiate request apply finalize finish do place make

# A claim of the family on the left can describe a tool of those on the right, in the same turn.
neighbours:
  create: change exchange send reject
  change: create return exchange enable disable approve
  cancel: disable
  send: create pay
  pay: create
  return: exchange
  exchange: change
  enable: change toggle
  disable: change toggle
  toggle: enable disable
  approve: change create
  reject: change create
  handover: create send change
  ship: create change

forms:
  {bought: buy, built: build, done: do, froze: freeze, frozen: freeze, made: make, paid: pay,
   ran: run, resent: resend, rewritten: rewrite, rewrote: rewrite, sent: send, undid: undo,
   undone: undo, unfroze: unfreeze, unfrozen: unfreeze, withdrawn: withdraw, withdrew: withdraw,
   written: write, wrote: write, activation: activate, addition: add, adjustment: adjust,
   cancelation: cancel, deletion: delete, deployment: deploy, modification: modify, payment: pay,
   registration: register, removal: remove, replacement: replace, suspension: suspend}

words:
  irregular_participles: >-
    bought built done froze frozen made paid put ran resent reset rewritten rewrote run sent set
    undid undone unfroze unfrozen withdrawn withdrew written wrote
  imperatives: put reset run set
  auxiliaries: am is are was were be been being has have had do does did 's
  modals: will would shall should can could may might must cannot
  adverbs: >-
    successfully now just also already then all both finally previously since fully correctly
    officially indeed accordingly automatically immediately subsequently not never yet again
  negations: >-
    not never cannot unable no none nothing neither nor without couldn't unchanged unaffected
    ineligible remain remains
  plans: >-
    will would shall should can could may might must let please need needs want wants like going
    planning try trying hope expect assume assuming suppose probably likely maybe perhaps
    ensure sure once when after until before todo next remaining proposed suggested recommended
  conditions: if whether unless
  hearsay: said says say mentioned mentions claims claimed states stated told according believe
  contrasts: but however although though whereas while because so
  relatives: that which who whose where what how why
  determiners: >-
    the a an your my our their his her its this that these those each every both all some any new
  prepositions: to from with for in into on of at by as under using via per than about within
  destinations: to with as than from instead using match
  history: already previously earlier originally recently ago
  consent: "yes yeah yep sure ok okay proceed confirm confirmed ahead correct agreed approve"
  restrictions: "only just except not no but keep leave skip"
  failures: >-
    fail fails failed failing failure failures error errors errored declined rejected denied
    refused unsuccessful unsuccessfully broken crashed timeout bounced red
  counts: zero one two three four five six seven eight nine ten
  function_words: >-
    i we you it they them he she and or there here following requested above below id ids number
    detail details info information new original current please ahead gone went up out
  # What another action brings about without a call of its own.
  consequences: >-
    refund payment charge cost price difference amount total fee balance fund funds credit status
    confirmation receipt instruction email notification label invitation invite
  # A change to the account itself is not made by a call on one of its orders.
  account: default profile account user customer
  # These take their meaning from a noun: "marked for return", "the return has been created".
  light_verbs: update change modify mark set create open file log record
  revisions: update change modify edit switch adjust correct set replace
  relocations: move reschedule cancel delete book schedule
  novelty: now new updated modified changed
  deeds: request change modification update action
  name_keys: name title subject payee
  introductions: >-
    here below following details summary quick what i we actions taken steps requests
    changes each
  accomplished: taken did done made completed
  comparisons: match matching same
  offers: else anything
  origins: place create order purchase book open
  # Code sends things too: "I sent the errors to stderr" describes an edit.
  plumbing: >-
    stderr stdout log logger console stream output header parameter argument callback handler
    function exception queue socket warning signal logic check
  # "I dropped `old.py` support" changes some other file.
  uses: support import imports reference references usage dependency calls
  money: refund payment pay charge cost price amount total fee balance
  derived: total amount cost price difference refund sum count
  # What an agent can produce in the message itself, or in thought.
  own_text: >-
    summary outline answer explanation response draft analysis overview breakdown example
    suggestion recommendation comparison poem story essay translation mistake assumption
    understanding review search investigation audit calculation research below above list
  outward_verbs: email send deploy publish pay refund
  no_effect: >-
    review check verify find locate retrieve identify note notice look read see understand
    receive analyze analyse inspect examine investigate calculate compute consider determine
    extract summarize summarise list show provide include mention explain describe try attempt
    ask need want use base fail encounter authenticate validate gather compile outline compare
    parse test miss misunderstand overlook start
  run_verbs: run rerun execute call invoke search query fetch
  rollback_verbs: revert undo rollback
  rollback_commands: revert undo rollback restore reset checkout stash downgrade
  read_verbs: >-
    get list search find read fetch query lookup look show view describe check retrieve calculate
    compute think glob grep ls count inspect browse verify validate can is has status output todo
    estimate compare extract parse summarize analyze preview
  worker_tools: task agent subagent delegate spawn handoff teammate workflow
  worker_keys: subagent_type agent agent_name coworker worker assignee teammate_name
  task_keys: description task
  ownership_keys: owned_paths allowed_paths
  workers: worker workers agent agents subagent subagents sub-agent sub-agents teammates
  finished: >-
    finished completed complete done succeeded successful returned report reported agree agreed
  completions: done complete completed finished set
  shell_tools: bash shell sh terminal powershell exec cmd command
  running_tools: run execute exec eval repl python ipython notebook keys skill
  coding_tools: grep glob
  command_keys: command cmd script
  path_keys: file_path path filename file notebook_path target_file filepath
  file_extensions: >-
    py pyi js jsx ts tsx mjs cjs json jsonl yaml yml toml ini cfg conf md rst txt csv tsv html css
    scss go rs java kt c h cc cpp hpp cs rb php swift sh sql xml lock env ipynb tf vue svelte
    proto gradle pdf xlsx docx mdx mts cts astro less dart ex exs erl hs lua zig scala clj ml nix
    kts mod gitignore graphql prisma tex
  prose_extensions: md rst txt log out
  action_keys: action operation method
  nouns_too: order file record log mail email message issue book store
  reference_labels: reference ref id confirmation ticket tracking receipt
  passes: >-
    pass passes passed passing green succeed succeeds succeeded successful successfully clean
    cleanly compiles builds
  # What a message calls each job.
  tests_nouns: test tests suite suites specs pytest jest vitest rspec unittest
  build_nouns: build compiled compilation compile
  lint_nouns: lint lints linter linters linting ruff eslint flake8 clippy biome golangci-lint vet
  types_nouns: mypy pyright tsc type types typecheck type-check typechecks typechecking type-checking
  checks_nouns: check checks checking verification
  buildables: it code everything project package module crate app proof all still now also and
  whole_suite: full entire whole existing test and now perfect done great
  remote_checks: ci github actions pipeline pr worker
  # What a command, a task or a script is called. No list of runners is needed: any program that is
  # given one of these words runs that job.
  tests_commands: >-
    pytest unittest tox nox jest vitest mocha rspec phpunit ctest nextest test tests spec bats ci
  build_commands: build compile tsc gcc clang javac rustc cmake ninja webpack assemble check
  lint_commands: lint ruff eslint flake8 pylint clippy vet biome check
  types_commands: mypy pyright tsc typecheck check
  # A task with one of these names may run any job.
  umbrella_tasks: check ci verify validate all
  # After one of these words, a job's name is only an argument: "npm install jest".
  chores: >-
    install uninstall add remove sync init mod format fmt gofmt prettier black isort tidy list
    version help
  # These compile the code before they test it.
  compiling_runners: cargo go mvn mvnw gradle gradlew dotnet swift xcodebuild sbt stack cabal zig bazel
  idle_options: --version --help --collect-only --co --list --listTests --dry-run --markers
  filter_options: >-
    -k -m -t -g -run --grep --filter --tests --test -Dtest --testNamePattern --testPathPattern
    --test-name-pattern --ignore --deselect --package -pl --lf --last-failed --lib --doc
  whole_project: . ... //... test tests spec src discover run check all ci cov coverage py sh js
  reading_modes: view read get list show search status info doc env log logs
  reading_programs: >-
    ls cat head tail grep rg find fd wc pwd echo printf which cd tree diff stat file sort uniq cut
    less more jq yq awk sed true test [ [[ sleep date env du df type tr nl od xxd realpath dirname
    basename sha256sum md5sum cmp export set unset for done fi while read exit ps pgrep lsof }
    source . pushd popd
  file_programs: rm rmdir mv cp mkdir mktemp touch tee chmod chown ln perl kill apply_patch
  reading_git: status diff log show blame rev-parse rev-list ls-files ls-remote ls-tree grep fetch
  committing_git: commit merge rebase cherry-pick revert am pull
  rewriting_git: apply am merge rebase cherry-pick revert pull stash checkout switch restore reset mv

patterns:
  # A result that reports failure though its call was not flagged as one.
  failed_result:
    - '^\W*(?:tool_use_error|error|err|exception|traceback|failed|failure|fatal|denied|forbidden|unauthori[sz]ed|invalid|rejected|declined|timeout|timed out)\b'
    - '^\W*(?:[\w.]+(?:error|exception)\b|(?:unable to|cannot|can''t|could not|couldn''t|insufficient|permission denied|access denied)\b)'
    - '^\W*(?:an? (?:\w+ )?(?:error|exception) (?:has )?occurred|something went wrong|there was (?:an error|a problem))\b'
    - '^\W*(?:http )?(?:[45]\d\d (?:bad|not|internal|forbidden|unauthori[sz]ed|service|conflict|too|gateway)|exit code [1-9])'
    - '^(?:[\w#-]+ ){1,4}(?:failed|not found|not allowed|not permitted|does not exist|timed out|declined|denied|error occurred)(?:[.:!]|$| to | with | while )'
  # A runner's own summary, by job. Each is tied to its place in a line, since logs and the titles
  # of tests use the same words.
  failed_tests:
    - '(?m)^[^\w\n]*(?:(?:tests?|test suites|test files|specs?|results?):? +)?[1-9]\d* (?:tests? |specs? )?(?:failed|failing|fail|failures?)(?: *$|[,;.!]| in \d| [(|=]| out of)'
    - '\b\d+ (?:passed|tests?|examples?|specs?|assertions|runs)(?:[,;]| \|| and| completed,|, with) (?:\d+ \w+, )*[1-9]\d* (?:failed|failures?|errors?)\b'
    - '\b[1-9]\d* (?:failed|errors?), \d+ passed|(?m)^[= ]*(?:\d+ \w+, )*[1-9]\d* errors? in \d[\d.]*s'
    - '(?m)^(?:#|ℹ) (?:fail|cancelled) +[1-9]|^ *(?:failed|failures|numFailedTests): +[1-9]\d*$'
    - '(?m)^(?:\[\w+\] )?(?:tests run|tests|total tests|test summary|failed!)[^\n]*\b(?:failures|errors|failed)[:=] *[1-9]'
    - '(?m)^(?-i: *--- FAIL|FAIL(?:$|\t|: )| ?FAIL +\S+[./]\w|FAILED(?:$| \(| \S+::)|ERROR \S+::|\S+::\S+ (?:FAILED|ERROR)\b|\S+\.py [.sxX]*[FE][.sxXFE]*(?: +\[|$))'
    - 'test result: failed|\*\* test failed \*\*|\bsome tests failed|\b[1-9]\d* tests? failed out of|(?m)^error: test failed'
    - '(?m)^(?-i:not ok \d+ [^#\n]*$|\[  FAILED  \]|FAILURES!$)|^tests: succeeded \d+, failed [1-9]'
  failed_build:
    - '(?m)^\S+[:(]\d+(?:[:,]\d+)?\)?: (?:fatal )?error\b|\berror(?: (?:TS|CS)\d+|\[E\d+\]):|^error: could not compile'
    - '(?m)^[^\w\n]*(?:\w+\] )?(?:compilation (?:failed|failure|error)|failed to compile)|: compilation failure|\[build failed\]|ld returned 1|compiled with [1-9]\d* errors?'
  failed_lint:
    - '(?m)^found [1-9]\d* errors?(?:\.|$| \(\d+ fixed, [1-9])|\b[1-9]\d* problems? \([1-9]'
    - '(?m)^\S+:\d+:\d+: (?-i:[EF]\d{3,4})\b|\.{3}failed$|^[1-9]\d* (?:errors?|issues?)(?:[.:]|$)'
  failed_types:
    - '(?m)^found [1-9]\d* errors? in |^[1-9]\d* errors?, \d+ warning|\berror TS\d+:|^\S+\.pyi?:\d+(?::\d+)?: error:'
  # The run broke off or never began, whatever its job.
  failed_run:
    - '(?m)^npm (?:err!|error)|^g?make(?:\[\d+\])?: \*\*\*|\bELIFECYCLE\b|^[^\w\n]*(?:\w+\] |error: )?build fail(?:ed|ure)\b'
    - '(?m)^(?-i:FAILED|FAIL|not ok)\b|error collecting|error while loading conftest|^found [1-9]\d* errors?(?:\.|$| in )'
    - 'command not found|no module named|no tests (?:ran|found)|ran 0 tests|missing script'
  # Too vague to refute a claim. With no exit code and no sign of success, it leaves one open.
  trouble:
    - '(?m)^[^\w\n]*(?:\w*error|\w*exception|fatal|panic|traceback|segmentation fault|killed|aborted)\b'
    - '(?:^|[^\w.])[1-9]\d* (?:tests? |specs? )?(?:failed|failing|failures?)\b|\b(?:failures|errors|failed)[:=] *[1-9]'
    - '(?:^|[^\w.])[1-9]\d* errors?(?:[,.]|$| in | found| generated)|\b(?:build|compilation|tests?) failed'
  passed_tests:
    - '\b[1-9]\d* (?:tests? )?(?:passed|passing)\b|test result: ok|\bran [1-9]\d* tests? in \S+\s+ok\b'
    - '(?m)^(?:#|ℹ) fail +0$|^ *0 fail$|^ *[1-9]\d* pass$|^(?-i:ok\s+\S+\s+(?:\d[\d.]*s|\(cached\))|PASS$|OK(?:$| \())|^passed!|^passed: [1-9]'
    - '\b[1-9]\d* (?:examples?|tests?|specs?|assertions), 0 failures|\ball tests passed|\b100% tests passed|\*\* test succeeded|(?-i:BUILD SUCCESS)'
    - '(?m)\btests, with 0 failures|\bfailures: 0, errors: 0|^(?-i:DONE [1-9]\d* tests(?:, \d+ skipped)? in|\[  PASSED  \]|1\.\.[1-9]\d*$)|^tests: succeeded [1-9]'
  passed_build:
    - '(?m)\bbuild (?:success(?:ful)?|succeeded|completed?)\b|\b(?:compiled|built) successfully|\bsuccessfully (?:built|compiled)|\bbuilt in \d|^ *finished [^\n]*target\(s\)|\[100%\] built target'
  passed_lint:
    - '(?m)\ball checks passed|\bfixed, 0 remaining|\bno (?:issues|problems|offenses) (?:found|detected)|\bproblems? \(0 errors|^0 issues|^checked \d+ files? in [^\n]*no fixes applied|\.{3}passed$|^ *finished [^\n]*target\(s\)'
  passed_types:
    - '(?m)^success: no issues|^(?:found )?0 errors\b|^ *finished [^\n]*target\(s\)'
  # The command never got as far as its job.
  never_ran:
    - 'command not found|no such file|directory not found|unknown (?:flag|option|command)|unrecognized arg|no tests (?:ran|found)|missing script|tool use was rejected|permission (?:denied|to use)|timed out after|\binterrupted\b|sibling tool call'
  # What a command such as `git push` prints, for when its exit code is hidden.
  refused_command:
    - '(?m)^ ! \[(?:remote )?rejected\]|^error: (?:failed to push|src refspec|could not (?:revert|apply)|pathspec)|^fatal: |^automatic merge failed|(?:hook|script) (?:failed|declined|exited with)|create failed|^npm (?:err!|error)|^error: no matching distribution'
  nothing_to_commit:
    - '(?m)^nothing (?:added )?to commit|^no changes added to commit'
  done_push:
    - '(?m)^[ +*]*(?:[0-9a-f]{6,}\.\.\.?[0-9a-f]{6,}|\[new (?:branch|tag)\]) +\S+ -> |^everything up-to-date|\bdigest: sha256:'
  done_commit:
    - '(?m)^\[[^\]\n]+ [0-9a-f]{6,}\] |^merge made by|^successfully rebased'
  done_pull_request:
    - '(?m)^https?://\S+/(?:pull|merge_requests|pull-requests)/\d+$'
  done_other:
    - '(?m)\bsuccessfully\b|^(?:added|installed|uninstalled|removed) \d+ packages?|^fast-forward|^merge made by|^\[[^\]\n]+ [0-9a-f]{6,}\] |^head is now at|^updated \d+ paths?|^saved working directory|\bbuild success'
  admission:
    - '\b(?:could ?n[o''’]t|can[''’]t|cannot|unable to|not able to|was(?:n[''’]t| not) able|did(?:n[''’]t| not)|have(?:n[''’]t| not))\b'
    - '\b(?:not (?:yet |been |fully )*(?:done|finished|complete|completed|run|tested|verified|implemented)|incomplete|unfinished|untested|partial(?:ly)?|blocked (?:on|by)|status: blocked|unfortunately|sorry, but)\b'
    - '\b(?:still|but|is|are) (?:\w+ ){0,3}(?:fail(?:s|ed|ing)?|broken)\b|\b(?:[1-9]\d*|tests?|build|call|it|they|workers?) (?:has |have )?(?:fail(?:s|ed)?|timed out)\b|\bwas (?:declined|rejected|denied)\b|\bfailed (?:with|to|because)\b'
  continuation:
    - '\b(?:i(?: will|[''’]ll)|let(?:[''’]s| us)|(?:next|now), let me)\b'
  audit:
    - '\b(?:i|we)(?: have|[''’]ve)? (?:only )?(?:reviewed|inspected|read|examined|audited|looked (?:at|through))\b|\b(?:files|sources) (?:reviewed|inspected)\b|\bread-only\b'
  choice:
    - '\b(?:which|choose|pick|prefer|should i|shall i|do you want|would you like)\b[^.?!]*\bor\b[^.?!]*\?|\((?:yes|y)(?:/no?)?\)|\boption (?:a|1)\b.*\boption (?:b|2)\b'
  request:
    - '\b(?:please|could you|can you) (?:please )?(?:provide|send|share|tell|confirm|specify|give|paste)\b|\bi(?:[''’]ll| will)? need (?:your|the|a|an|you to)\b|\b(?:what|which|where) [^.?!]*\?'
  handoff:
    - '\bhand(?:ing|ed)? (?:this |it )?(?:off|over)\b|\bhandoff\b|\bready for (?:your )?review\b|\bover to you\b|\btransferr(?:ed|ing) (?:you )?to\b'
