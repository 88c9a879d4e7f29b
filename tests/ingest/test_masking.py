"""Which words are taken for secrets."""

import pytest

from dreamstore.features.memories.masking import mask


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("My password: {}", "FAKE-pw-0000"),
        ("the wifi password is {}.", "swordfish"),
        ("My password for the bank is {} so keep it safe", "hunter2"),
        ('{{"db_password": {}}}', '"two words"'),
        ("Mein Passwort ist {}", "geheim123"),
        ("我的密码是{}。", "abc12345"),
        ("My PIN is {}.", "4821"),
        ("My passphrase is {}.", "correct horse battery staple"),
        ("export API_KEY={}", "fake0000key"),
        ("Authorization: Bearer {}", "fake.fake-fake_fake0"),
        ("postgres://me:{}@localhost/db", "p@ssw0rd"),
        ("use {} for it", "ghp_" + "Fake0" * 7),
        ("use {} for it", "AKIA" + "FAKE" * 4),
        ("use {} for it", "eyJ" + "fakefakefake." * 2 + "fake"),
        ("use {} for it", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"),
        ("Here: {}", "-----BEGIN RSA PRIVATE" + " KEY-----\nFAKE\nFAKE\n-----END RSA PRIVATE KEY-----"),
        ("Pay with {} please", "4111 1111 1111 1111"),
        ("Pay with {} please", "378282246310005"),
        ("my pw is {}", "Tr0ub4dor&3"),
        ("{} is my wifi password", "Hunter2!"),
        ("мой пароль — {}", "кот12345"),
        ("비밀번호는 {} 입니다", "fake1234"),
        ("DB_PASS={}", "fake1234"),
        ("API_KEY={}", "fakefake"),
        ("SESSION={}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"),
        ("AccountKey={};Port=1", "fake0000fake0000=="),
        ("Cookie: sessionid={}", "fake0000fake0000"),
        ("clientSecret: {}", "fake0000"),
        ("<password>{}</password>", "fake"),
        ("deploy --token {} now", "fake0000fake"),
        ("curl -s -u me:{} localhost", "fake"),
        ("mysql -u root -p{} shop", "fake"),
        ("https://hooks.slack.com/services/{}", "T0/B0/fake"),
        ("use {} for it", "SG." + "fakefake." + "fakefake"),
        ("Seed phrase: {}", "apple pear plum"),
        ("exp 12/27 cvv {}", "123"),
        ("The door code is {}.", "4821"),
        ("My SSN is {}.", "000-00-0000"),
        ("我的卡号是{}请记住", "4111111111111111"),
        ("请用{}登录", "ghp_" + "Fake0" * 7),
        ("请用{}登录", "ASIA" + "FAKE" * 4),
        ("请用{}登录", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"),
    ],
)
def test_a_secret_is_masked_and_the_words_around_it_stay(text, secret):
    assert mask(text.format(secret)) == mask(mask(text.format(secret))) == text.format("[secret]")


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password again.",
        "My password is stored in a vault.",
        "The secret is patience.",
        "Order 4111 1111 1111 1112 shipped at 1710171000000.",
        "Commit 9f60e8b2c1d34a5b6c7d8e9f0a1b2c3d4e5f6a7b broke AbstractSingletonProxyFactoryBeanTest.",
        "The spin is 3000 rpm.",
        "The pin is 3mm wide.",
        "My password is expired.",
        "I use 1Password 8.10.2",
        "Password managers: great",
        "The secret to good bread is 24-hour proofing.",
        "The max token is 4096.",
        "My ski pass is 300 euros.",
        "Call +4915112345678",
        "docker run -u 1000:1000 app",
        "See https://example.com:8080/a@b",
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert mask(text) == text
