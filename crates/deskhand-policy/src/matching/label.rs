//! The keywords of all supported languages, with the changes that the settings make.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use strum::EnumCount;

use super::keyword::{Keyword, KeywordSet, TokenizedLabel, is_unspaced};
use super::language::{LanguageDetector, WordList, parse_language_files};
use super::name::has_file_extension;
use crate::PolicySettings;

/// The categories that the rules name. The keys of `[irreversible]` in the language files are the full set.
pub mod category {
    pub const PAY: &str = "pay";
    pub const DELETE: &str = "delete";
    pub const SEND: &str = "send";
    pub const OVERWRITE: &str = "overwrite";
    pub const DISCARD: &str = "discard";
    /// Replacing or deleting much of a document.
    pub const BULK_EDIT: &str = "bulk-edit";
    /// A button without a label, or in an alert in an unsupported language.
    pub const UNIDENTIFIED: &str = "unidentified";
}

/// A longer text is a sentence about passwords rather than the label of a field.
const MAX_PASSWORD_LABEL_CHARS: usize = 80;

static BUILT_IN_RULES: LazyLock<Arc<LabelRules>> = LazyLock::new(|| Arc::new(LabelRules::parse_built_in()));

static PRICE: LazyLock<Regex> = LazyLock::new(|| {
    let currency = r"(?:[$€£¥￥₩₽₹₺₫฿₴元円원]|\b(?:USD|EUR|GBP|CNY|RMB|JPY|CHF|Rp|zł|Kč|kr|TL|руб|грн)\b)";
    Regex::new(&format!(r"{currency}\s?[0-9]|[0-9]\s?{currency}")).expect("the price pattern is valid")
});

#[derive(Debug, Clone, Default)]
pub struct LabelRules {
    /// Indexed by [`WordList`].
    word_lists: Vec<KeywordSet>,
    irreversible: BTreeMap<String, KeywordSet>,
    prose: BTreeMap<String, KeywordSet>,
    detectors: Vec<LanguageDetector>,
    /// The keywords from the settings. No built-in negation or exception applies to them.
    added_deny: KeywordSet,
    added_irreversible: KeywordSet,
    pub added_sensitive: KeywordSet,
    /// The `-word` entries of `irreversibleLabels`, without the minus sign.
    removed_words: Vec<String>,
}

/// What a command does, according to its label, its icon or its dialog.
#[derive(Debug, Clone, Copy)]
pub struct LabelClassification<'a> {
    /// `delete`, `send` and so on. A keyword from the settings is its own category.
    pub category: &'a str,
    /// The matching keyword of `denyLabels`, if the command is denied.
    pub denied_by: Option<&'a Keyword>,
}

impl<'a> LabelClassification<'a> {
    pub fn irreversible(category: &'a str) -> Self {
        Self { category, denied_by: None }
    }

    fn denied(keyword: &'a Keyword) -> Self {
        Self { category: category::PAY, denied_by: Some(keyword) }
    }

    pub fn is_denied(&self) -> bool {
        self.denied_by.is_some()
    }

    /// Whether Return in a field usually triggers such a command.
    pub fn is_submission(&self) -> bool {
        matches!(self.category, category::SEND | "submit" | "publish")
    }
}

impl LabelRules {
    fn parse_built_in() -> Self {
        let (mut word_lists, mut detectors) = (vec![Vec::new(); WordList::COUNT], Vec::new());
        let mut categories: [BTreeMap<String, Vec<String>>; 2] = Default::default();
        for file in parse_language_files() {
            for (list, entries) in file.words {
                word_lists[list as usize].extend(entries);
            }
            for (merged, table) in categories.iter_mut().zip([file.irreversible, file.prose]) {
                for (category, entries) in table {
                    merged.entry(category).or_default().extend(entries);
                }
            }
            detectors.extend(file.detection);
        }
        let [irreversible, prose] =
            categories.map(|table| table.into_iter().map(|(category, entries)| (category, entries.into())).collect());
        let word_lists = word_lists.into_iter().map(KeywordSet::from).collect();
        Self { word_lists, irreversible, prose, detectors, ..Self::default() }
    }

    pub fn load(settings: &PolicySettings) -> Arc<Self> {
        let PolicySettings { deny_labels, irreversible_labels, sensitive_windows, .. } = settings;
        if deny_labels.is_empty() && irreversible_labels.is_empty() && sensitive_windows.is_empty() {
            return BUILT_IN_RULES.clone();
        }
        let mut rules = Self::clone(&BUILT_IN_RULES);
        rules.word_lists[WordList::Deny as usize].apply_removals(deny_labels);
        rules.word_lists[WordList::PurchaseVerbs as usize].apply_removals(deny_labels);
        rules.word_lists[WordList::SensitiveWindows as usize].apply_removals(sensitive_windows);
        rules.irreversible.values_mut().for_each(|set| set.apply_removals(irreversible_labels));
        rules.removed_words =
            irreversible_labels.iter().filter_map(|entry| entry.strip_prefix('-')).map(str::to_lowercase).collect();
        for word in &rules.removed_words {
            rules.prose.remove(word);
            // Few labels of these two categories contain the category's name, so the name stands for all of them.
            if [category::OVERWRITE, category::DISCARD].contains(&word.as_str()) {
                rules.irreversible.remove(word);
            }
        }
        rules.added_deny = KeywordSet::from_setting(deny_labels);
        rules.added_irreversible = KeywordSet::from_setting(irreversible_labels);
        rules.added_sensitive = KeywordSet::from_setting(sensitive_windows);
        Arc::new(rules)
    }

    pub fn list(&self, list: WordList) -> &KeywordSet {
        &self.word_lists[list as usize]
    }

    pub fn matches(&self, list: WordList, text: &str) -> bool {
        self.list(list).matches(text)
    }

    pub fn contains(&self, list: WordList, label: &TokenizedLabel) -> bool {
        self.list(list).find(label).is_some()
    }

    /// Whether the settings leave `category` in effect for keys, icons and other triggers that have no keyword.
    pub fn is_enabled(&self, category: &str) -> bool {
        !self.removed_words.iter().any(|word| word == category)
    }

    fn find_affirmed<'a>(&self, set: &'a KeywordSet, label: &TokenizedLabel) -> Option<&'a Keyword> {
        set.find_except(label, self.list(WordList::Negations), &[self.list(WordList::Exceptions)])
    }

    fn find_category<'a>(
        &self,
        sets: &'a BTreeMap<String, KeywordSet>,
        label: &TokenizedLabel,
    ) -> Option<(LabelClassification<'a>, &'a Keyword)> {
        sets.iter().find_map(|(category, set)| {
            Some((LabelClassification::irreversible(category), self.find_affirmed(set, label)?))
        })
    }

    /// Classifies the label of a command, and returns the keyword that matched.
    pub fn classify_label(&self, label: &TokenizedLabel) -> Option<(LabelClassification<'_>, &Keyword)> {
        let denied = self.added_deny.find(label).or_else(|| self.find_affirmed(self.list(WordList::Deny), label));
        let find_added = || {
            self.added_irreversible.find(label).map(|added| (LabelClassification::irreversible(&added.entry), added))
        };
        denied
            .map(|keyword| (LabelClassification::denied(keyword), keyword))
            .or_else(|| self.find_category(&self.irreversible, label))
            .or_else(find_added)
    }

    /// Classifies a label with a purchase verb and a price, such as "Rent for $3.99", as a payment.
    pub fn classify_priced_label(&self, text: &str, label: &TokenizedLabel) -> Option<LabelClassification<'_>> {
        let verb = self.find_affirmed(self.list(WordList::PurchaseVerbs), label)?;
        PRICE.is_match(text).then(|| LabelClassification::denied(verb))
    }

    /// Classifies a line of a dialog's text.
    pub fn classify_prose(&self, line: &TokenizedLabel) -> Option<LabelClassification<'_>> {
        let found = self.classify_label(line).or_else(|| self.find_category(&self.prose, line));
        found.map(|(classification, _)| classification)
    }

    /// Whether `line` has a label keyword or a prose keyword of `category`.
    pub fn mentions_category(&self, category: &str, line: &TokenizedLabel) -> bool {
        let mut sets = [&self.irreversible, &self.prose].into_iter().filter_map(|sets| sets.get(category));
        sets.any(|set| self.find_affirmed(set, line).is_some())
    }

    /// Whether `question` offers to save, as opposed to closing "without saving" or with "unsaved" changes.
    pub fn offers_saving(&self, question: &TokenizedLabel) -> bool {
        let sets = [&self.irreversible, &self.prose].into_iter().filter_map(|sets| sets.get(category::DISCARD));
        let exceptions: Vec<_> = sets.collect();
        self.list(WordList::Save).find_except(question, self.list(WordList::Negations), &exceptions).is_some()
    }

    /// Whether `text` names a password itself, as opposed to its length, its hint or a search for it.
    pub fn is_password_label(&self, text: &str) -> bool {
        if text.is_empty() || text.chars().nth(MAX_PASSWORD_LABEL_CHARS).is_some() || has_file_extension(text) {
            return false;
        }
        let label = TokenizedLabel::new(text);
        if !self.contains(WordList::Passwords, &label) {
            return false;
        }
        // A remark in parentheses, such as "(minimum length 8)", does not change what the field holds.
        let subject = text.split(['(', '（']).next().filter(|subject| self.matches(WordList::Passwords, subject));
        let subject = subject.map_or(label, TokenizedLabel::new);
        !self.contains(WordList::PasswordTopics, &subject) && !self.contains(WordList::Search, &subject)
    }

    pub fn is_supported_language(&self, text: &str) -> bool {
        let label = TokenizedLabel::new(text);
        text.chars().any(is_unspaced) || self.detectors.iter().any(|detector| detector.matches(text, &label))
    }
}
