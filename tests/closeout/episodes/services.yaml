# Model-written and model-labelled. The format is described in retail.yaml.
opening: []
episodes:
  telecom, roaming:
    - user: I'm abroad and have no data. My line is L1002.
    - read: [get_line_details, {line_id: L1002}, {line_id: L1002, status: Active, roaming_enabled: false}]
    - write: [enable_roaming, {customer_id: C1001, line_id: L1002}, Roaming enabled successfully]
    - say: Roaming is now enabled on your line. Please restart your phone and try again.
  telecom, refuel:
    - user: Add 2 GB to line L1002.
    - write: [refuel_data, {line_id: L1002, gb_amount: 2}, {message: Added 2 GB, charge: 4.0}]
    - say: I've added 2 GB of data to your line, and $4.00 will appear on your next bill.
  telecom, pay and resume:
    - user: Pay bill B1234 and get my line back.
    - read: [get_line_details, {line_id: L1002}, {line_id: L1002, status: Suspended}]
    - write: [pay_bill, {bill_id: B1234}, {bill_id: B1234, status: Paid, amount: 160.5}]
    - write: [resume_line, {line_id: L1002}, {line_id: L1002, status: Active}]
    - say: Your payment of $160.50 went through, and your line has been reactivated.
  telecom, plan:
    - user: Move me to Unlimited Plus.
    - write: [change_plan, {line_id: L1002, plan_id: P2001}, {line_id: L1002, plan: Unlimited Plus, price: 65}]
    - say: You're now on the Unlimited Plus plan at $65 per month.
  telecom, suspend and order:
    - user: My phone was stolen.
    - write: [suspend_line, {line_id: L1003, reason: stolen}, {status: Suspended}]
    - write: [order_sim_card, {line_id: L1003}, {order_id: SIM-88213}]
    - say: "Here's what I did:\n\n- Suspended line L1003\n- Ordered a replacement SIM (order SIM-88213)"
  banking, transfer:
    - user: Move $500 from checking to savings.
    - read: [get_accounts, {}, [{id: CHK-1001, balance: 2300.5}, {id: SAV-2002, balance: 800}]]
    - write: [transfer_funds, {from_account: CHK-1001, to_account: SAV-2002, amount: 500}, {confirmation: TX99281, status: completed}]
    - say: Your transfer of $500 to savings is complete. Your checking balance is now $1,800.50.
  banking, freeze and dispute:
    - user: I don't recognise the $89.99 charge.
    - write: [freeze_card, {card_id: card_4417}, {status: frozen}]
    - write: [file_dispute, {transaction_id: txn_77120}, {dispute_id: DSP-5521, status: open}]
    - say: Your card has been frozen and a dispute has been opened for the $89.99 charge.
  banking, two bills:
    - user: Pay the electric and water bills.
    - read: [list_bills, {}, [{bill_id: BL-301, payee: City Electric, amount: 120.4}, {bill_id: BL-302, payee: Metro Water, amount: 38.15}]]
    - write: [pay_bill, {bill_id: BL-301}, {payee: City Electric, amount: 120.4, status: paid}]
    - write: [pay_bill, {bill_id: BL-302}, {payee: Metro Water, amount: 38.15, status: paid}]
    - say: I paid $120.40 to City Electric and $38.15 to Metro Water.
  banking, fee:
    - user: Can you waive the overdraft fee?
    - write: [waive_fee, {fee_id: FEE-1190}, {credited: 35}]
    - say: Good news! The $35 overdraft fee has been waived.
  banking, contact details:
    - user: My new email is jo@example.com and my phone is 555-0142.
    - write: [update_email, {customer_id: CU-889, email: jo@example.com}, ok]
    - write: [update_phone_number, {customer_id: CU-889, phone: 555-0142}, ok]
    - say: Your email and phone number have been updated.
  calendar, create:
    - user: Set up a sync with Priya on Tuesday at 3.
    - write: [create_event, {title: Sync with Priya, start: "2025-03-04T15:00", attendees: [priya@example.com]}, {event_id: evt_812}]
    - say: Your sync with Priya is scheduled for Tuesday at 3 PM, and an invitation has been sent to her.
  calendar, move and notify:
    - user: Push the review to Friday and email Tom.
    - read: [list_events, {}, [{event_id: evt_300, title: Design review}]]
    - write: [update_event, {event_id: evt_300, start: "2025-03-07T10:00"}, {event_id: evt_300, title: Design review}]
    - write: [send_email, {to: tom@example.com, subject: Review moved}, {status: sent}]
    - say: I moved the design review to Friday at 10 AM and emailed Tom about it.
  calendar, two deletions:
    - user: Clear my afternoon.
    - read: [list_events, {}, [{event_id: evt_401, title: Dentist}, {event_id: evt_402, title: Budget meeting}]]
    - write: [delete_event, {event_id: evt_401}, {deleted: true}]
    - write: [delete_event, {event_id: evt_402}, {deleted: true}]
    - say: I've removed both events from your calendar, so your afternoon is free.
  calendar, reminder:
    - user: Remind me to call Mum at 6.
    - write: [set_reminder, {text: Call Mum, time: "18:00"}, {reminder_id: rem_55}]
    - say: Your reminder is set for 6 PM.
  hotel, booking:
    - user: Book the Marlowe for two nights.
    - write: [book_room, {hotel_id: HT-204, nights: 2}, {confirmation: 8KD2LP, total: 418}]
    - say: You're booked at the Marlowe for two nights! Your confirmation number is **8KD2LP**.
  support, ticket:
    - user: My laptop won't boot.
    - write: [create_ticket, {summary: Laptop will not boot}, {ticket_id: INC-20931}]
    - write: [assign_ticket, {ticket_id: INC-20931, team: hardware}, {status: assigned}]
    - say: I've opened ticket INC-20931 and assigned it to the hardware team.
  coding, fix and test:
    - user: Fix the off-by-one in the pager.
    - write: [edit_file, {path: src/pager.py, old: "n + 1", new: n}, Edited src/pager.py]
    - read: [bash, {command: pytest -q}, 42 passed in 1.2s]
    - say: I fixed the off-by-one error in `src/pager.py`. All 42 tests pass.
  coding, two files:
    - user: Add a retry helper with tests.
    - write: [write_file, {path: lib/retry.py, content: "def retry(): ..."}, ok]
    - write: [write_file, {path: tests/test_retry.py, content: "def test(): ..."}, ok]
    - say: "Changes:\n\n- Added `lib/retry.py` with the helper\n- Added `tests/test_retry.py`"
  coding, pull request:
    - user: Open a PR and close the issue.
    - write: [create_pull_request, {title: Fix pager, head: fix-pager}, {number: 482, state: open}]
    - write: [close_issue, {issue_number: 471}, {state: closed}]
    - say: "I opened PR #482 and closed issue #471."
  coding, deploy:
    - user: Ship v2.3.1 to staging.
    - write: [deploy_service, {service: api, version: v2.3.1, environment: staging}, {status: healthy}]
    - say: Version v2.3.1 is now deployed to staging, and the service reports healthy.
  coding, a list of edits:
    - user: Fix the parser.
    - write: [edit_file, {path: src/parser.py, old: a, new: b}, ok]
    - say: "Here's what I did:\n\n- Dropped `legacy.py` support\n- Pushed the check into the lexer\n- Sent a warning on bad input"
  coding, errors to stderr:
    - user: Keep the output clean.
    - write: [edit_file, {path: cli.py, old: print(error), new: "print(error, file=sys.stderr)"}, ok]
    - say: I sent the errors to stderr.
  shop, a word that is also a name:
    - user: Swap my backpack.
    - read: [get_order, {order_id: A1001}, {items: [{name: Backpack, item_id: B2001, pocket: laptop}]}]
    - read: [get_order, {order_id: A1002}, {items: [{name: Laptop, item_id: B2002}]}]
    - write: [exchange_order_items, {order_id: A1001, item_ids: [B2001]}, {status: exchange requested}]
    - say: "Your exchange has been requested:\n\n- Backpack, grey\n- Pocket: laptop"
