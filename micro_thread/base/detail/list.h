#pragma once

namespace mt::detail {

/// The base of an object that can stand in one List at a time. `Tag` tells an object's links apart.
template <class Tag = void>
class Link {
 public:
  constexpr Link() noexcept = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  [[nodiscard]] bool linked() const noexcept { return next_ != nullptr; }

  /// Leaves the list, if it is in one.
  void unlink() noexcept {
    if (!linked()) return;
    prev_->next_ = next_;
    next_->prev_ = prev_;
    next_ = nullptr;
  }

 private:
  template <class, class>
  friend class List;

  Link* prev_ = nullptr;
  Link* next_ = nullptr;
};

/// A list that owns and allocates nothing. Public types embed it, so it cannot come from Boost.
template <class T, class Tag = void>
class List {
  using Node = Link<Tag>;

 public:
  class Iterator {
   public:
    explicit Iterator(Node* node) noexcept : node_(node), next_(node->next_) {}
    T& operator*() const noexcept { return static_cast<T&>(*node_); }
    Iterator& operator++() noexcept { return *this = Iterator(next_); }
    bool operator==(const Iterator& other) const noexcept { return node_ == other.node_; }

   private:
    Node* node_;
    Node* next_;  // Read ahead, so that a loop may unlink the item that it stands on.
  };

  constexpr List() noexcept { head_.prev_ = head_.next_ = &head_; }

  [[nodiscard]] bool empty() const noexcept { return head_.next_ == &head_; }
  [[nodiscard]] bool has_one() const noexcept { return !empty() && head_.next_ == head_.prev_; }
  [[nodiscard]] T& front() const noexcept { return static_cast<T&>(*head_.next_); }
  [[nodiscard]] T& back() const noexcept { return static_cast<T&>(*head_.prev_); }
  Iterator begin() noexcept { return Iterator(head_.next_); }
  Iterator end() noexcept { return Iterator(&head_); }

  void push_back(T& item) noexcept {
    Node& node = item;
    node.prev_ = head_.prev_;
    node.next_ = &head_;
    head_.prev_->next_ = &node;
    head_.prev_ = &node;
  }

  /// Null if the list is empty.
  T* pop_front() noexcept {
    if (empty()) return nullptr;
    Node* node = head_.next_;
    head_.next_ = node->next_;
    head_.next_->prev_ = &head_;
    node->next_ = nullptr;
    return static_cast<T*>(node);
  }

  /// Moves all of `other` to the end of this list.
  void splice(List& other) noexcept {
    if (other.empty()) return;
    other.head_.next_->prev_ = head_.prev_;
    head_.prev_->next_ = other.head_.next_;
    other.head_.prev_->next_ = &head_;
    head_.prev_ = other.head_.prev_;
    other.head_.prev_ = other.head_.next_ = &other.head_;
  }

 private:
  Node head_;
};

}  // namespace mt::detail
